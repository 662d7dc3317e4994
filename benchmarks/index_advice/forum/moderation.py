"""The moderators' pages."""

from django.db import transaction
from django.db.models import Count, Min, Q
from django.db.models.functions import TruncDate

from benchmarks.index_advice.forum import models as m
from benchmarks.index_advice.forum.reading import someone
from benchmarks.index_advice.seeded import DAY, word


def log(chance, action, target):
    m.StaffAction.objects.create(
        moderator_id=chance.skewed(12),
        action=action,
        target_type=target._meta.model_name,
        target_id=target.pk,
        created_at=chance.now(),
    )


def flag_queue(chance):
    flagged = m.Post.objects.filter(flags__isnull=False, flags__resolved_at=None)
    flagged = flagged.annotate(n=Count("flags"), since=Min("flags__created_at"))
    return flagged.prefetch_related("author").order_by("-n", "since")[:20]


@transaction.atomic
def approve(chance):
    held = m.Post.objects.filter(state="held").order_by("created_at")
    post = chance.choice(list(held.select_related("author", "topic")[:20]))
    post.state = "visible"
    post.save(update_fields=["state"])
    log(chance, "approve", post)


@transaction.atomic
def remove_post(chance):
    post, now = m.Flag.objects.filter(resolved_at=None).earliest("created_at").post, chance.now()
    post.flags.filter(resolved_at=None).update(resolved_at=now, outcome="upheld")
    post.deleted_at = now
    post.save(update_fields=["deleted_at"])
    m.Notification.objects.filter(data__post=post.pk).delete()
    log(chance, "remove", post)


def look_into_member(chance):
    n = someone(chance)
    typed = f"{word(n)}{n}@example.com"
    member = m.Member.objects.get(Q(email__iexact=typed) | Q(username__iexact=typed))
    same_address = m.Post.with_deleted.filter(ip__in=member.logins.values("ip"))
    list(same_address.exclude(author=member).values("author__username").distinct()[:20])
    history = m.StaffAction.objects.filter(target_type="member", target_id=member.pk)
    return history.select_related("moderator").order_by("-created_at")[:20]


def posts_that_link_to(chance):
    links = {"domains": [f"{word(chance.randint(1, 800))}.example"]}
    return m.Post.objects.filter(extra__contains=links).order_by("-created_at")[:50]


@transaction.atomic
def suspend(chance):
    member = m.Member.objects.get(pk=chance.randint(1, m.MEMBERS))
    member.suspended_until = chance.now() + 30 * DAY
    member.save()
    member.posts.update(deleted_at=chance.now())
    member.topics.update(deleted_at=chance.now())
    member.logins.all().delete()
    log(chance, "suspend", member)


def dashboard(chance):
    posts = m.Post.objects.filter(created_at__gte=chance.now() - 7 * DAY)
    days = posts.values(day=TruncDate("created_at")).order_by("day")
    return days.annotate(posts=Count("id"), writers=Count("author", distinct=True))


CALLS = {
    flag_queue: 8,
    approve: 8,
    remove_post: 6,
    look_into_member: 5,
    posts_that_link_to: 3,
    suspend: 2,
    dashboard: 2,
}
