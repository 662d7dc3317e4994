"""The job queue and the periodic jobs."""

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from benchmarks.index_advice.forum import models as m
from benchmarks.index_advice.seeded import DAY


def work(chance):
    queue, now = chance.choice(["spam", "spam", "mail", "previews"]), chance.now()
    due = m.BackgroundJob.objects.filter(queue=queue, finished_at=None, run_at__lte=now)
    free = due.filter(Q(locked_at=None) | Q(locked_at__lt=now - DAY / 96), attempts__lt=5)
    with transaction.atomic():
        ids = free.select_for_update(skip_locked=True).order_by("run_at").values_list("pk")[:2]
        claimed = [pk for (pk,) in ids]
        jobs = m.BackgroundJob.objects.filter(pk__in=claimed)
        jobs.update(locked_at=now, attempts=F("attempts") + 1)
    for pk in claimed:
        done = {"finished_at": chance.now()} if chance.random() < 0.95 else {"run_at": now + DAY}
        jobs.filter(pk=pk).update(locked_at=None, **done)


def queue_digests(chance):
    now = chance.now()
    unread = m.Notification.objects.filter(recipient=OuterRef("pk"), read_at=None)
    members = m.Member.objects.filter(
        Exists(unread.filter(created_at__gte=now - 7 * DAY)),
        preferences__digest="daily",
        preferences__digest_hour=chance.randrange(24),
        last_seen_at__lt=now - DAY,
    )
    m.BackgroundJob.objects.bulk_create(
        m.BackgroundJob(queue="mail", payload={"member": pk}, run_at=now)
        for pk in sorted(members.values_list("pk", flat=True))
    )


def lift_suspensions(chance):
    m.Member.objects.filter(suspended_until__lte=chance.now()).update(suspended_until=None)


def lock_old_topics(chance):
    quiet = m.Topic.objects.filter(bumped_at__lt=chance.now() - 149.9 * DAY, is_pinned=False)
    quiet.filter(is_locked=False).update(is_locked=True)


def clean_up(chance):
    now = chance.now()
    m.Login.objects.filter(expires_at__lt=now).delete()
    m.BackgroundJob.objects.filter(finished_at__lt=now - 8.98 * DAY).delete()
    m.Notification.objects.filter(read_at__isnull=False, created_at__lt=now - 89.9 * DAY).delete()
    gone = m.Post.with_deleted.filter(deleted_at__lt=now - 60 * DAY).order_by("deleted_at")
    m.Post.with_deleted.filter(pk__in=list(gone.values_list("pk", flat=True)[:10])).delete()


CALLS = {work: 70, queue_digests: 2, lift_suspensions: 3, lock_old_topics: 1, clean_up: 1}
