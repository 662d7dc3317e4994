"""The sellers' dashboard, and the staff's admin pages."""

from django.contrib.postgres.search import SearchVector
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, F, Q, Sum
from django.db.models.functions import TruncDate

from benchmarks.index_advice.marketplace import models as m
from benchmarks.index_advice.seeded import DAY, md5, word


def dashboard(chance):
    shop, since = chance.popular(m.SHOPS), chance.now() - 30 * DAY
    orders = m.Order.objects.filter(shop=shop)
    orders.filter(status__in=["paid", "disputed"]).aggregate(
        to_ship=Count("id", filter=Q(status="paid")),
        disputed=Count("id", filter=Q(status="disputed")),
    )
    m.LedgerEntry.objects.filter(shop=shop, paid_out_at=None).aggregate(Sum("amount"))
    sales = orders.filter(placed_at__gte=since).exclude(status__in=["unpaid", "cancelled"])
    return sales.values(day=TruncDate("placed_at")).annotate(Sum("total")).order_by("day")


def statistics(chance):
    shop, since = chance.popular(m.SHOPS), chance.now() - chance.choice([7, 7, 30]) * DAY
    visits = m.Visit.objects.filter(shop=shop, visited_at__gte=since)
    list(visits.values("source").annotate(n=Count("*")).order_by("-n"))
    sold = m.OrderLine.objects.filter(order__shop=shop, order__placed_at__gte=since)
    best = sold.values("listing__title").annotate(revenue=Sum(F("price") * F("quantity")))
    return best.order_by("-revenue")[:5]


def order_list(chance):
    orders = m.Order.objects.filter(shop=chance.popular(m.SHOPS)).select_related("buyer")
    page = Paginator(orders.prefetch_related("lines").order_by("-placed_at"), 20)
    return list(page.get_page(chance.skewed(4)))


def ship(chance):
    waiting = m.Order.objects.filter(shop=chance.popular(m.SHOPS), status="paid")
    if order := waiting.order_by("placed_at").first():
        order.status, order.updated_at = "shipped", chance.now()
        order.save()
        later = chance.now() + 7 * DAY
        m.Task.objects.create(name="ask_for_review", arguments={"id": order.pk}, run_after=later)


def inventory(chance):
    listings = m.Listing.objects.filter(shop=chance.popular(m.SHOPS))
    if chance.random() < 0.3:
        listings = listings.filter(title__icontains=chance.words(1, m.WORDS)[:5])
    return listings.order_by("-updated_at", "id")[:50]


def sync_stock(chance):
    """A seller's own system sends its stock levels, by SKU."""
    n = chance.randint(1, m.LISTINGS)
    shop = m.Listing.with_deleted.filter(pk=n).values_list("shop", flat=True).first()
    shop = shop if chance.random() < 0.5 else chance.popular(m.SHOPS)
    listing = m.Listing.objects.filter(shop=shop, sku=f"SKU-{n}")
    listing.update(stock=chance.skewed(200), updated_at=chance.now())


@transaction.atomic
def add_listing(chance):
    listing = m.Listing.objects.create(
        shop_id=chance.popular(m.SHOPS),
        category_id=chance.popular(m.CATEGORIES),
        sku=md5(chance.random())[:8],
        title=chance.words(3, m.WORDS).title(),
        description=chance.words(8, m.WORDS),
        status="active",
        price=chance.skewed(400),
        stock=chance.skewed(200),
        attributes={"colour": chance.words(1, 30), "brand": chance.words(1, 900)},
        published_at=chance.now(),
        updated_at=chance.now(),
    )
    words = SearchVector("title", "description", config="english")
    m.Listing.objects.filter(pk=listing.pk).update(search_vector=words)
    m.Photo.objects.bulk_create(
        m.Photo(listing=listing, position=n, file=f"photos/{listing.sku}{n}.jpg") for n in (1, 2)
    )
    m.Task.objects.create(name="resize_photo", arguments={"id": listing.pk}, run_after=chance.now())


def change_price(chance):
    if listing := m.Listing.objects.filter(pk=chance.recent(m.LISTINGS)).first():
        listing.price, listing.updated_at = chance.skewed(400), chance.now()
        listing.save()


def remove_listing(chance):
    m.Listing.objects.filter(pk=chance.randint(1, m.LISTINGS)).update(deleted_at=chance.now())


def shop_reviews(chance):
    reviews = m.Review.objects.filter(listing__shop=chance.popular(m.SHOPS), rating__lte=3)
    return reviews.select_related("listing").order_by("-created_at")[:20]


def find_user(chance):
    typed = word(chance.randint(1, 20_000))[:6]
    users = m.User.objects.filter(Q(email__icontains=typed) | Q(full_name__icontains=typed))
    return list(Paginator(users.order_by("-date_joined"), 100).get_page(1))


def find_order(chance):
    typed = md5(chance.recent(m.ORDERS))[:10]
    return m.Order.objects.filter(number=typed.upper()).select_related("buyer", "shop")


def moderate(chance):
    list(m.Listing.objects.filter(status="in_review").order_by("updated_at")[:20])
    if flagged := list(m.Review.objects.filter(is_flagged=True).order_by("created_at")[:20]):
        flagged[0].deleted_at = chance.now()
        flagged[0].save(update_fields=["deleted_at"])


CALLS = {
    dashboard: 20,
    statistics: 8,
    order_list: 15,
    ship: 30,
    inventory: 10,
    sync_stock: 50,
    add_listing: 12,
    change_price: 15,
    remove_listing: 5,
    shop_reviews: 5,
    find_user: 3,
    find_order: 6,
    moderate: 3,
}
