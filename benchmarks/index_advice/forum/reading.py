"""The pages that members read."""

from django.contrib.postgres.search import SearchQuery, SearchVector
from django.core.paginator import Paginator
from django.db.models import Count, Exists, F, OuterRef, Q, Subquery, Sum

from benchmarks.index_advice.forum import models as m
from benchmarks.index_advice.seeded import DAY, md5, word


def someone(chance):
    return chance.popular(m.MEMBERS)


def visible_posts():
    return m.Post.objects.filter(state="visible", topic__deleted_at=None)


def listed(chance):
    """Topics as a list shows them to a member, with the time when they last read each."""
    marks = m.ReadMark.objects.filter(member=someone(chance), topic=OuterRef("pk"))
    topics = m.Topic.objects.filter(board__min_trust_level__lte=chance.skewed(4))
    topics = topics.annotate(read_at=Subquery(marks.values("read_at")[:1]))
    return topics.select_related("author", "board")


def authenticate(chance):
    logins = m.Login.objects.select_related("member").filter(expires_at__gt=chance.now())
    if login := logins.filter(token_hash=md5(chance.recent(m.LOGINS))).first():
        m.Member.objects.filter(pk=login.member_id).update(last_seen_at=chance.now())
        login.member.notifications.filter(read_at=None).count()


def latest(chance):
    topics = listed(chance)
    if chance.random() < 0.3:
        topics = topics.filter(bumped_at__lt=chance.now() - chance.skewed(20) * DAY)
    return topics.order_by("-bumped_at")[:30]


def board(chance):
    shown = m.Board.objects.get(slug=f"board-{chance.skewed(m.BOARDS)}")
    topics = listed(chance).filter(board=shown).order_by("-is_pinned", "-bumped_at")
    return list(Paginator(topics, 25).get_page(chance.skewed(4)))


def tagged(chance):
    topics = listed(chance).filter(tags__contains=[word(chance.skewed(m.TAGS))])
    return topics.order_by("-created_at")[:25]


def unanswered(chance):
    return listed(chance).filter(reply_count=0, is_locked=False).order_by("-created_at")[:25]


def top_of_the_week(chance):
    topics = listed(chance).filter(created_at__gte=chance.now() - 7 * DAY)
    return topics.order_by("-view_count", "-id")[:20]


def topic_page(chance):
    me, slug = someone(chance), f"topic-{word(chance.recent(m.TOPICS))}"
    if not (topic := m.Topic.objects.select_related("board").filter(slug=slug).first()):
        return
    liked = m.Reaction.objects.filter(post=OuterRef("pk"), member=me)
    posts = topic.posts.filter(Q(state="visible") | Q(author=me)).annotate(liked=Exists(liked))
    page = Paginator(posts.select_related("author").order_by("created_at"), 20).get_page(1)
    reactions = m.Reaction.objects.filter(post__in=[post.pk for post in page])
    list(reactions.values("post", "emoji").annotate(Count("id")))
    m.Topic.objects.filter(pk=topic.pk).update(view_count=F("view_count") + 1)
    m.ReadMark.objects.update_or_create(
        member_id=me, topic=topic, defaults={"read_at": chance.now()}
    )


def feed(chance):
    since = chance.now() - 45 * DAY
    items = m.FeedItem.objects.filter(owner=someone(chance), created_at__gte=since)
    items = items.filter(topic__deleted_at=None).select_related("topic", "actor")
    return items.order_by("-created_at")[:20]


def unread_topics(chance):
    marks = m.ReadMark.objects.filter(member=someone(chance), is_watching=True)
    marks = marks.filter(topic__bumped_at__gt=F("read_at"), topic__deleted_at=None)
    return marks.select_related("topic").order_by("-topic__bumped_at")[:20]


def notifications(chance):
    mine = m.Notification.objects.filter(recipient=someone(chance))
    list(mine.prefetch_related("actor").order_by("-created_at")[:15])
    if chance.random() < 0.6:
        mine.filter(read_at=None).update(read_at=chance.now())


def profile(chance):
    n = someone(chance)
    member = m.Member.objects.get(username__iexact=f"{word(n)}{n}")
    member.followers.count()
    member.posts.aggregate(Count("id"), Sum("like_count"))
    recent = visible_posts().filter(author=member).select_related("topic")
    return recent.order_by("-created_at")[:10]


def followers(chance):
    follows = m.Follow.objects.filter(followed=someone(chance)).select_related("follower")
    return follows.order_by("-created_at")[:30]


def search(chance):
    typed = SearchQuery(word(chance.randint(20, m.WORDS)), config="english")
    posts = visible_posts().alias(text=SearchVector("body", config="english")).filter(text=typed)
    if chance.random() < 0.3:
        posts = posts.filter(topic__board=chance.skewed(m.BOARDS))
    return posts.select_related("topic", "author").order_by("-created_at")[:20]


def who_is_online(chance):
    online = m.Member.objects.filter(last_seen_at__gte=chance.now() - DAY / 288)
    return online.order_by("-karma").values("username")[:20]


CALLS = {
    authenticate: 120,
    latest: 40,
    board: 35,
    tagged: 12,
    unanswered: 6,
    top_of_the_week: 5,
    topic_page: 110,
    feed: 40,
    unread_topics: 15,
    notifications: 30,
    profile: 20,
    followers: 8,
    search: 10,
    who_is_online: 3,
}
