"""The forum's tables."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import CASCADE, DO_NOTHING, PROTECT, SET_NULL

# As many as rows.sql loads.
MEMBERS, LOGINS, BOARDS, TOPICS, POSTS = 20_000, 15_000, 40, 20_000, 90_000
TAGS, WORDS = 600, 10_000


class Undeleted(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(deleted_at=None)


class Member(models.Model):
    username = models.CharField(max_length=40, unique=True)
    email = models.EmailField(unique=True)
    trust_level = models.SmallIntegerField(default=0)
    karma = models.IntegerField(default=0)
    preferences = models.JSONField(default=dict)
    suspended_until = models.DateTimeField(null=True)
    joined_at = models.DateTimeField()
    last_seen_at = models.DateTimeField()


class Login(models.Model):
    member = models.ForeignKey(Member, CASCADE, related_name="logins")
    token_hash = models.CharField(max_length=64, unique=True)
    ip = models.GenericIPAddressField()
    expires_at = models.DateTimeField()


class Follow(models.Model):
    follower = models.ForeignKey(Member, CASCADE, related_name="following")
    followed = models.ForeignKey(Member, CASCADE, related_name="followers")
    created_at = models.DateTimeField()

    class Meta:
        unique_together = ("follower", "followed")


class Board(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=80)
    min_trust_level = models.SmallIntegerField(default=0)


class Topic(models.Model):
    board = models.ForeignKey(Board, PROTECT, related_name="topics")
    author = models.ForeignKey(Member, PROTECT, related_name="topics")
    title = models.CharField(max_length=200)
    slug = models.CharField(max_length=220)
    tags = ArrayField(models.CharField(max_length=30), default=list)
    is_pinned = models.BooleanField(default=False)
    is_locked = models.BooleanField(default=False)
    reply_count = models.IntegerField(default=0)
    view_count = models.IntegerField(default=0)
    created_at = models.DateTimeField()
    bumped_at = models.DateTimeField()
    deleted_at = models.DateTimeField(null=True)

    objects = Undeleted()
    with_deleted = models.Manager()


class Post(models.Model):
    topic = models.ForeignKey(Topic, CASCADE, related_name="posts")
    author = models.ForeignKey(Member, PROTECT, related_name="posts")
    reply_to = models.ForeignKey("self", SET_NULL, null=True, related_name="replies")
    body = models.TextField()
    state = models.CharField(max_length=10, default="visible")
    like_count = models.IntegerField(default=0)
    extra = models.JSONField(default=dict)
    ip = models.GenericIPAddressField()
    created_at = models.DateTimeField()
    edited_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)

    objects = Undeleted()
    with_deleted = models.Manager()


class Reaction(models.Model):
    post = models.ForeignKey(Post, CASCADE, related_name="reactions")
    member = models.ForeignKey(Member, CASCADE)
    emoji = models.CharField(max_length=20)
    created_at = models.DateTimeField()

    class Meta:
        unique_together = ("post", "member")


class ReadMark(models.Model):
    member = models.ForeignKey(Member, CASCADE)
    topic = models.ForeignKey(Topic, CASCADE, related_name="marks")
    is_watching = models.BooleanField(default=False)
    read_at = models.DateTimeField()

    class Meta:
        unique_together = ("member", "topic")


class Notification(models.Model):
    recipient = models.ForeignKey(Member, CASCADE, related_name="notifications")
    actor = models.ForeignKey(Member, CASCADE, related_name="+")
    verb = models.CharField(max_length=12)
    data = models.JSONField()
    created_at = models.DateTimeField()
    read_at = models.DateTimeField(null=True)


class Flag(models.Model):
    post = models.ForeignKey(Post, CASCADE, related_name="flags")
    reporter = models.ForeignKey(Member, CASCADE, related_name="+")
    reason = models.CharField(max_length=12)
    outcome = models.CharField(max_length=10, blank=True)
    created_at = models.DateTimeField()
    resolved_at = models.DateTimeField(null=True)


class StaffAction(models.Model):
    """Its target is a row of any table."""

    moderator = models.ForeignKey(Member, PROTECT, related_name="+")
    action = models.CharField(max_length=20)
    target_type = models.CharField(max_length=20)
    target_id = models.BigIntegerField()
    created_at = models.DateTimeField()


class BackgroundJob(models.Model):
    queue = models.CharField(max_length=20)
    payload = models.JSONField()
    attempts = models.SmallIntegerField(default=0)
    run_at = models.DateTimeField()
    locked_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)


class FeedItem(models.Model):
    """Partitioned by month, so rows.sql creates it."""

    owner = models.ForeignKey(Member, DO_NOTHING, db_constraint=False, related_name="+")
    actor = models.ForeignKey(Member, DO_NOTHING, db_constraint=False, related_name="+")
    topic = models.ForeignKey(Topic, DO_NOTHING, db_constraint=False, related_name="+")
    created_at = models.DateTimeField()

    class Meta:
        managed = False


_INSTALLED = Member._meta.app_config.get_models()
MANAGED = [model for model in _INSTALLED if model.__module__ == __name__ and model._meta.managed]
