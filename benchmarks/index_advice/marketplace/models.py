"""The marketplace's tables."""

from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import CASCADE, PROTECT, SET_NULL

# As many as rows.sql loads.
USERS, SHOPS, CATEGORIES, LISTINGS, CARTS, ORDERS = 30_000, 1_500, 240, 50_000, 15_000, 70_000
WORDS = 8_000


class NotDeleted(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(deleted_at__isnull=True)


class SoftDeleted(models.Model):
    deleted_at = models.DateTimeField(null=True)

    objects = NotDeleted()
    with_deleted = models.Manager()

    class Meta:
        abstract = True


class User(models.Model):
    email = models.EmailField(unique=True)
    full_name = models.CharField(max_length=150)
    is_active = models.BooleanField(default=True)
    date_joined = models.DateTimeField()
    last_login = models.DateTimeField(null=True)


class Shop(models.Model):
    owner = models.ForeignKey(User, PROTECT)
    name = models.CharField(max_length=80)
    slug = models.SlugField(unique=True)
    country = models.CharField(max_length=2)
    on_holiday = models.BooleanField(default=False)


class Category(models.Model):
    name = models.CharField(max_length=80)
    path = models.CharField(max_length=40)


class Listing(SoftDeleted):
    shop = models.ForeignKey(Shop, CASCADE, related_name="listings")
    category = models.ForeignKey(Category, PROTECT)
    sku = models.CharField(max_length=40)
    title = models.CharField(max_length=140)
    description = models.TextField()
    status = models.CharField(max_length=10)
    price = models.DecimalField(max_digits=9, decimal_places=2)
    stock = models.IntegerField()
    attributes = models.JSONField(default=dict)
    search_vector = SearchVectorField(null=True)
    view_count = models.IntegerField(default=0)
    featured_until = models.DateTimeField(null=True)
    published_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField()


class Photo(models.Model):
    listing = models.ForeignKey(Listing, CASCADE, related_name="photos")
    position = models.SmallIntegerField()
    file = models.CharField(max_length=100)


class Favourite(models.Model):
    user = models.ForeignKey(User, CASCADE)
    listing = models.ForeignKey(Listing, CASCADE, related_name="favourites")
    created_at = models.DateTimeField()

    class Meta:
        unique_together = ("user", "listing")


class Cart(models.Model):
    token = models.UUIDField()
    user = models.ForeignKey(User, CASCADE, null=True)
    updated_at = models.DateTimeField()


class CartItem(models.Model):
    cart = models.ForeignKey(Cart, CASCADE, related_name="items")
    listing = models.ForeignKey(Listing, CASCADE)
    quantity = models.SmallIntegerField()

    class Meta:
        unique_together = ("cart", "listing")


class Coupon(models.Model):
    shop = models.ForeignKey(Shop, CASCADE)
    code = models.CharField(max_length=20)
    percent = models.SmallIntegerField()
    expires_at = models.DateTimeField()


class Order(models.Model):
    buyer = models.ForeignKey(User, PROTECT)
    shop = models.ForeignKey(Shop, PROTECT)
    number = models.CharField(max_length=16)
    status = models.CharField(max_length=12)
    total = models.DecimalField(max_digits=9, decimal_places=2)
    payment = models.JSONField()
    address = models.JSONField()
    placed_at = models.DateTimeField()
    updated_at = models.DateTimeField()


class OrderLine(models.Model):
    order = models.ForeignKey(Order, CASCADE, related_name="lines")
    listing = models.ForeignKey(Listing, SET_NULL, null=True)
    quantity = models.SmallIntegerField()
    price = models.DecimalField(max_digits=9, decimal_places=2)


class Review(SoftDeleted):
    listing = models.ForeignKey(Listing, CASCADE, related_name="reviews")
    author = models.ForeignKey(User, CASCADE)
    rating = models.SmallIntegerField()
    body = models.TextField()
    is_flagged = models.BooleanField(default=False)
    created_at = models.DateTimeField()


class LedgerEntry(models.Model):
    shop = models.ForeignKey(Shop, PROTECT)
    order = models.ForeignKey(Order, CASCADE)
    amount = models.DecimalField(max_digits=9, decimal_places=2)
    created_at = models.DateTimeField()
    paid_out_at = models.DateTimeField(null=True)


class Task(models.Model):
    name = models.CharField(max_length=60)
    arguments = models.JSONField()
    status = models.CharField(max_length=10, default="ready")
    priority = models.SmallIntegerField(default=0)
    attempts = models.SmallIntegerField(default=0)
    run_after = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)


class Visit(models.Model):
    """Partitioned by month, so rows.sql creates it."""

    listing = models.ForeignKey(Listing, models.DO_NOTHING, db_constraint=False)
    shop = models.ForeignKey(Shop, models.DO_NOTHING, db_constraint=False)
    user = models.ForeignKey(User, models.DO_NOTHING, db_constraint=False, null=True)
    source = models.CharField(max_length=20)
    visited_at = models.DateTimeField()

    class Meta:
        managed = False


MANAGED = [model for model in Visit._meta.app_config.get_models() if model._meta.managed]
