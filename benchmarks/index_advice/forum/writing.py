"""What members write: topics, replies, reactions, follows and flags."""

from django.db import transaction
from django.db.models import F

from benchmarks.index_advice.forum import models as m
from benchmarks.index_advice.forum.reading import someone
from benchmarks.index_advice.seeded import DAY, word


def notify(recipients, actor, verb, data, now):
    m.Notification.objects.bulk_create(
        m.Notification(recipient_id=to, actor_id=actor, verb=verb, data=data, created_at=now)
        for to in sorted(set(recipients) - {actor})
    )


def write_post(chance, topic, author):
    lately = m.Post.with_deleted.filter(author=author, created_at__gte=chance.now() - DAY / 24)
    post = topic.posts.create(
        author_id=author,
        body=chance.words(20, m.WORDS),
        state="held" if lately.count() > 5 else "visible",
        extra={"via": "web"},
        ip=f"2001:db8::{author:x}",
        created_at=chance.now(),
    )
    m.BackgroundJob.objects.create(queue="spam", payload={"post": post.pk}, run_at=chance.now())
    return post


def suggest_mentions(chance):
    members = m.Member.objects.filter(username__istartswith=word(someone(chance))[:3])
    return members.filter(suspended_until=None).order_by("-karma").values("username")[:6]


def similar_topics(chance):
    topics = m.Topic.objects.filter(title__icontains=word(chance.randint(20, m.WORDS)))
    return topics.order_by("-reply_count").values("title", "slug")[:5]


@transaction.atomic
def start_topic(chance):
    me, title, now = someone(chance), chance.words(4, m.WORDS), chance.now()
    topic = m.Topic.objects.create(
        board_id=chance.skewed(m.BOARDS),
        author_id=me,
        title=title.capitalize(),
        slug=title.replace(" ", "-"),
        tags=chance.words(2, m.TAGS).split(),
        created_at=now,
        bumped_at=now,
    )
    write_post(chance, topic, me)
    m.ReadMark.objects.create(member_id=me, topic=topic, is_watching=True, read_at=now)
    active = m.Follow.objects.filter(followed=me, follower__last_seen_at__gte=now - 7 * DAY)
    m.FeedItem.objects.bulk_create(
        m.FeedItem(owner_id=owner, actor_id=me, topic=topic, created_at=now)
        for owner in sorted(active.values_list("follower", flat=True))
    )


@transaction.atomic
def reply(chance):
    me, open_topics = someone(chance), m.Topic.objects.select_for_update().filter(is_locked=False)
    if not (topic := open_topics.filter(pk=chance.recent(m.TOPICS)).first()):
        return
    post = write_post(chance, topic, me)
    topic.reply_count, topic.bumped_at = F("reply_count") + 1, post.created_at
    topic.save(update_fields=["reply_count", "bumped_at"])
    watchers = topic.marks.filter(is_watching=True).values_list("member", flat=True)
    notify(watchers, me, "replied", {"topic": topic.pk, "post": post.pk}, post.created_at)


def edit(chance):
    if post := m.Post.objects.filter(pk=chance.recent(m.POSTS)).first():
        post.body, post.edited_at = f"{post.body} {chance.words(3, m.WORDS)}", chance.now()
        post.save()


@transaction.atomic
def react(chance):
    me, now = someone(chance), chance.now()
    if not (post := m.Post.objects.filter(pk=chance.recent(m.POSTS)).first()):
        return
    if m.Reaction.objects.filter(member=me, created_at__gte=now - DAY).count() >= 50:
        return
    first = {"emoji": "heart", "created_at": now}
    if post.reactions.get_or_create(member_id=me, defaults=first)[1]:
        m.Post.objects.filter(pk=post.pk).update(like_count=F("like_count") + 1)
        m.Member.objects.filter(pk=post.author_id).update(karma=F("karma") + 1)
        notify([post.author_id], me, "liked", {"topic": post.topic_id, "post": post.pk}, now)


@transaction.atomic
def follow(chance):
    me, them, now = chance.randint(1, m.MEMBERS), someone(chance), chance.now()
    new = m.Follow(follower_id=me, followed_id=them, created_at=now)
    m.Follow.objects.bulk_create([new], ignore_conflicts=True)
    notify([them], me, "followed", {}, now)


@transaction.atomic
def unfollow(chance):
    me = someone(chance)
    if oldest := m.Follow.objects.filter(follower=me).first():
        m.FeedItem.objects.filter(owner=me, actor=oldest.followed_id).delete()
        oldest.delete()


def flag(chance):
    m.Flag.objects.get_or_create(
        post_id=chance.recent(m.POSTS),
        reporter_id=someone(chance),
        defaults={"reason": "spam", "created_at": chance.now()},
    )


CALLS = {
    suggest_mentions: 25,
    similar_topics: 15,
    start_topic: 20,
    reply: 70,
    edit: 12,
    react: 90,
    follow: 20,
    unfollow: 4,
    flag: 10,
}
