"""The task queue, the payment provider's webhook and the periodic jobs."""

from django.db import transaction
from django.db.models import Count, F, Min, Sum

from benchmarks.index_advice.marketplace import models as m
from benchmarks.index_advice.seeded import DAY, md5


def work(chance):
    due = m.Task.objects.filter(status="ready", run_after__lte=chance.now())
    with transaction.atomic():
        task = due.select_for_update(skip_locked=True).order_by("-priority", "run_after").first()
        if not task:
            return
        task.status, task.attempts = "running", F("attempts") + 1
        task.save(update_fields=["status", "attempts"])
    task.status, task.finished_at = "done" if chance.random() < 0.98 else "failed", chance.now()
    task.save(update_fields=["status", "finished_at"])


def queue_health(chance):
    unfinished = m.Task.objects.filter(status__in=["ready", "failed"], run_after__lte=chance.now())
    return unfinished.values("name", "status").annotate(Count("id"), Min("run_after"))


@transaction.atomic
def payment_succeeded(chance):
    intent = f"pi_{md5(m.ORDERS - chance.randrange(300))[:20]}"
    order = m.Order.objects.select_for_update().get(payment__intent=intent)
    if order.status == "unpaid":
        order.status, order.updated_at = "paid", chance.now()
        order.save(update_fields=["status", "updated_at"])
        m.LedgerEntry.objects.create(
            shop_id=order.shop_id, order=order, amount=order.total, created_at=chance.now()
        )


def cancel_unpaid(chance):
    stale = m.Order.objects.filter(status="unpaid", placed_at__lt=chance.now() - 0.7 * DAY)
    stale.update(status="cancelled", updated_at=chance.now())


@transaction.atomic
def pay_out(chance):
    owed = m.LedgerEntry.objects.filter(paid_out_at=None, created_at__lt=chance.now() - 10 * DAY)
    for row in owed.values("shop").annotate(sum=Sum("amount")).order_by("-sum", "shop")[:5]:
        owed.filter(shop=row["shop"]).update(paid_out_at=chance.now())


def trending(chance):
    visits = m.Visit.objects.filter(visited_at__gte=chance.now() - DAY)
    return visits.values("listing").annotate(n=Count("*")).order_by("-n")[:50]


def expire_carts(chance):
    m.Cart.objects.filter(user=None, updated_at__lt=chance.now() - 29.95 * DAY).delete()


def purge_listings(chance):
    gone = m.Listing.with_deleted.filter(deleted_at__lt=chance.now() - 90 * DAY)
    oldest = list(gone.order_by("deleted_at").values_list("pk", flat=True)[:5])
    m.Listing.with_deleted.filter(pk__in=oldest).delete()


def prune_tasks(chance):
    m.Task.objects.filter(status="done", finished_at__lt=chance.now() - 14.98 * DAY).delete()


CALLS = {
    work: 90,
    queue_health: 5,
    payment_succeeded: 35,
    cancel_unpaid: 3,
    pay_out: 1,
    trending: 2,
    expire_carts: 1,
    purge_listings: 1,
    prune_tasks: 1,
}
