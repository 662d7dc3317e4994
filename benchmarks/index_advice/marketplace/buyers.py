"""The storefront: browsing, searching, carts and checkout."""

from django.contrib.postgres.search import SearchQuery, SearchRank
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Avg, Count, Exists, F, Max, OuterRef, Prefetch, Q

from benchmarks.index_advice.marketplace import models as m
from benchmarks.index_advice.seeded import DAY, md5, word


def for_sale():
    return m.Listing.objects.filter(status="active")


def cards(listings, chance):
    """What a grid of listings shows: the shop, the first photo, and whether it is a favourite."""
    liked = m.Favourite.objects.filter(user=chance.popular(m.USERS), listing=OuterRef("pk"))
    cover = Prefetch("photos", m.Photo.objects.filter(position=1))
    listings = listings.defer("description", "search_vector").annotate(liked=Exists(liked))
    return listings.select_related("shop").prefetch_related(cover)


def sign_in(chance):
    n = chance.popular(m.USERS)
    user = m.User.objects.get(email__iexact=f"{word(n)}{n}@example.com")
    user.last_login = chance.now()
    user.save(update_fields=["last_login"])


def home(chance):
    featured = for_sale().filter(featured_until__gt=chance.now(), shop__on_holiday=False)
    list(cards(featured, chance).order_by("-featured_until")[:8])
    return cards(for_sale(), chance).order_by("-published_at", "-id")[:12]


def category(chance):
    listings = for_sale().filter(category=chance.popular(m.CATEGORIES))
    order = chance.choices([("-published_at", "-id"), ("price", "id")], [3, 1])[0]
    return list(Paginator(cards(listings, chance).order_by(*order), 24).get_page(chance.skewed(5)))


def department(chance):
    """Endless scrolling, by keyset."""
    listings = for_sale().filter(category__path__startswith=f"/{chance.randrange(20)}/")
    at, last = chance.now() - chance.skewed(60) * DAY, chance.recent(m.LISTINGS)
    after = Q(published_at__lt=at) | Q(published_at=at, id__lt=last)
    return cards(listings.filter(after), chance).order_by("-published_at", "-id")[:24]


def brand(chance):
    wanted = {"brand": word(chance.randint(1, 900))}
    if chance.random() < 0.4:
        wanted["colour"] = word(chance.skewed(30))
    listings = for_sale().filter(attributes__contains=wanted, price__lte=chance.choice([25, 500]))
    return cards(listings, chance).order_by("price", "id")[:24]


def search(chance):
    typed = word(chance.randint(5, m.WORDS))
    if chance.random() < 0.3:
        typed += f" {chance.words(1, 50)}"
    query = SearchQuery(typed, config="english", search_type="websearch")
    found = for_sale().filter(search_vector=query)
    list(found.values("category__name").annotate(n=Count("id")).order_by("-n")[:8])
    ranked = found.annotate(rank=SearchRank(F("search_vector"), query))
    return cards(ranked, chance).order_by("-rank", "id")[:24]


def suggest_shops(chance):
    typed = word(chance.skewed(m.WORDS))[:3]
    return m.Shop.objects.filter(name__istartswith=typed).order_by("name").values("slug")[:5]


def shop_front(chance):
    shop = m.Shop.objects.get(slug=f"shop-{chance.popular(m.SHOPS)}")
    return cards(for_sale().filter(shop=shop), chance).order_by("-published_at", "-id")[:24]


def listing_page(chance):
    listings = m.Listing.objects.select_related("shop", "category").prefetch_related("photos")
    if not (listing := listings.filter(pk=chance.popular(m.LISTINGS)).first()):
        return
    listing.reviews.aggregate(Avg("rating"), Count("id"))
    list(listing.reviews.select_related("author").order_by("-created_at")[:5])
    m.Listing.objects.filter(pk=listing.pk).update(view_count=F("view_count") + 1)
    user = chance.popular(m.USERS) if chance.random() < 0.45 else None
    m.Visit.objects.create(
        listing=listing, shop=listing.shop, user_id=user, source="search", visited_at=chance.now()
    )


def recently_viewed(chance):
    since = chance.now() - 14 * DAY
    visits = m.Visit.objects.filter(user=chance.popular(m.USERS), visited_at__gte=since)
    latest = visits.values("listing").annotate(at=Max("visited_at")).order_by("-at")[:6]
    for_sale().in_bulk([visit["listing"] for visit in latest])


def toggle_favourite(chance):
    favourite, is_new = m.Favourite.objects.get_or_create(
        user_id=chance.popular(m.USERS),
        listing_id=chance.popular(m.LISTINGS),
        defaults={"created_at": chance.now()},
    )
    if not is_new:
        favourite.delete()


def favourites(chance):
    mine = m.Favourite.objects.filter(user=chance.popular(m.USERS), listing__deleted_at=None)
    return mine.select_related("listing").order_by("-created_at")[:24]


def cart_of(chance):
    return m.Cart.objects.filter(token=md5(chance.recent(m.CARTS))).first()


def add_to_cart(chance):
    cart = cart_of(chance) if chance.random() < 0.7 else None
    cart = cart or m.Cart.objects.create(token=md5(chance.random()), updated_at=chance.now())
    item = m.CartItem(cart=cart, listing_id=chance.popular(m.LISTINGS), quantity=chance.skewed(3))
    m.CartItem.objects.bulk_create(
        [item], update_conflicts=True, unique_fields=["cart", "listing"], update_fields=["quantity"]
    )
    cart.updated_at = chance.now()
    cart.save(update_fields=["updated_at"])


def try_coupon(chance):
    coupons = m.Coupon.objects.filter(shop=chance.popular(m.SHOPS), expires_at__gt=chance.now())
    coupons.filter(code__iexact=f"save{chance.randrange(40)}").first()


@transaction.atomic
def checkout(chance):
    if not (cart := cart_of(chance)):
        return
    wanted = dict(cart.items.values_list("listing", "quantity"))
    for listing in for_sale().select_for_update().filter(pk__in=sorted(wanted)).order_by("pk"):
        quantity, code, now = wanted[listing.pk], md5(chance.random()), chance.now()
        order = m.Order.objects.create(
            buyer_id=cart.user_id or chance.popular(m.USERS),
            shop_id=listing.shop_id,
            number=code[:10].upper(),
            status="unpaid",
            total=listing.price * quantity,
            payment={"intent": f"pi_{code[:20]}", "method": "card"},
            address={"city": chance.words(1, 2000).title()},
            placed_at=now,
            updated_at=now,
        )
        order.lines.create(listing=listing, quantity=quantity, price=listing.price)
        listing.stock, listing.updated_at = F("stock") - quantity, now
        listing.save(update_fields=["stock", "updated_at"])
        m.Task.objects.create(name="send_receipt", arguments={"id": order.pk}, run_after=now)
    cart.delete()


def purchases(chance):
    orders = m.Order.objects.filter(buyer=chance.popular(m.USERS)).exclude(status="cancelled")
    orders = orders.select_related("shop").prefetch_related("lines__listing")
    return orders.order_by("-placed_at")[:10]


def review(chance):
    order = m.Order.objects.get(pk=chance.recent(m.ORDERS))
    written = m.Review.objects.filter(author=order.buyer_id, listing=OuterRef("listing"))
    if line := order.lines.filter(~Exists(written), listing__isnull=False).first():
        m.Review.objects.create(
            listing_id=line.listing_id,
            author_id=order.buyer_id,
            rating=6 - chance.skewed(5),
            body=chance.words(12, m.WORDS),
            created_at=chance.now(),
        )


CALLS = {
    sign_in: 25,
    home: 25,
    category: 35,
    department: 12,
    brand: 10,
    search: 25,
    suggest_shops: 15,
    shop_front: 25,
    listing_page: 170,
    recently_viewed: 20,
    toggle_favourite: 35,
    favourites: 10,
    add_to_cart: 70,
    try_coupon: 8,
    checkout: 30,
    purchases: 15,
    review: 12,
}
