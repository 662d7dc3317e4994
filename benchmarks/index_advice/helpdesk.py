"""A multi-tenant helpdesk, whose statements come from Django with its values written in.

A few organisations and agents have most of the tickets. It starts with the indexes that Django
gives every foreign key.
"""

import psycopg
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.search import SearchQuery, SearchVector
from django.db import connection, models, transaction
from django.db.models import Count, F, Max, Q
from django.db.models.functions import TruncDay

from benchmarks.index_advice import with_django
from benchmarks.index_advice.seeded import DAY, FUNCTIONS, NOW, md5, word

BUDGET = 40_000_000

# Picked by a model from the statements below, before any advice was seen.
REFERENCE = [
    "person (upper(email::text))",
    "person USING gin (upper(name::text) gin_trgm_ops)",
    "ticket (org_id, updated_at) WHERE deleted_at IS NULL AND status = 'open'",
    "ticket (assignee_id, priority DESC, created_at) WHERE status IN ('open', 'pending')",
    "ticket (org_id, created_at)",
    "ticket (due_at) WHERE status = 'open'",
    "ticket (reference text_pattern_ops)",
    "ticket (deleted_at) WHERE deleted_at IS NOT NULL",
    "ticket USING gin (to_tsvector('english', COALESCE(subject, '')))",
    "ticket USING gin (tags)",
    "ticket USING gin (fields jsonb_path_ops)",
    "notification (person_id, created_at) WHERE NOT is_read",
    "job (queue, run_at) WHERE state = 'waiting'",
    "job (locked_at) WHERE state = 'running'",
    "event (ticket_id, at)",
    "event (actor_id, at)",
    "login (token)",
]


def model(name, /, **fields):
    meta = type("Meta", (), {"app_label": "helpdesk", "db_table": name.lower()})
    fields = {"id": models.BigAutoField(primary_key=True), **fields}
    return type(name, (models.Model,), {"__module__": __name__, "Meta": meta, **fields})


def key(to, **options):
    return models.ForeignKey(to, models.DO_NOTHING, related_name="+", **options)


def text(length):
    return models.CharField(max_length=length)


def moment(null=False):
    return models.DateTimeField(null=null)


Org = model("Org", name=text(80), plan=text(20))
Person = model(
    "Person", org=key(Org), name=text(80), email=text(120), role=text(10), seen_at=moment()
)
Ticket = model(
    "Ticket",
    org=key(Org),
    requester=key(Person),
    assignee=key(Person, null=True),
    reference=text(20),
    subject=models.TextField(),
    status=text(10),
    priority=models.SmallIntegerField(),
    tags=ArrayField(text(20)),
    fields=models.JSONField(),
    views=models.IntegerField(default=0),
    created_at=moment(),
    updated_at=moment(),
    due_at=moment(),
    deleted_at=moment(null=True),
)
Comment = model(
    "Comment",
    ticket=key(Ticket),
    author=key(Person),
    body=models.TextField(),
    is_public=models.BooleanField(),
    created_at=moment(),
)
Notification = model(
    "Notification",
    person=key(Person),
    ticket_id=models.BigIntegerField(),
    is_read=models.BooleanField(default=False),
    created_at=moment(),
)
Job = model(
    "Job",
    queue=text(20),
    state=text(10),
    payload=models.JSONField(),
    run_at=moment(),
    locked_at=moment(null=True),
)
Login = model("Login", person=key(Person), token=text(32), seen_at=moment())
Event = model(
    "Event",
    ticket_id=models.BigIntegerField(),
    actor_id=models.BigIntegerField(),
    kind=text(20),
    at=moment(),
)

ROWS = """
    CREATE EXTENSION pg_trgm;
    CREATE TABLE event (id bigserial, ticket_id bigint, actor_id bigint, kind varchar(20),
                        at timestamptz, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
    CREATE TABLE event_q1 PARTITION OF event FOR VALUES FROM (MINVALUE) TO ('2025-04-01Z');
    CREATE TABLE event_q2 PARTITION OF event FOR VALUES FROM ('2025-04-01Z') TO ('2025-06-01Z');
    CREATE TABLE event_q3 PARTITION OF event DEFAULT;
    SELECT setseed(0.1);
    INSERT INTO org (name, plan) SELECT 'Org ' || g, 'team' FROM generate_series(1, 200) g;
    INSERT INTO person (org_id, name, email, role, seen_at)
    SELECT pg_temp.skewed(200), initcap(pg_temp.word(g) || ' ' || pg_temp.word(-g)),
           'User' || g || '@example.com', CASE WHEN g <= 500 THEN 'agent' ELSE 'customer' END,
           pg_temp.at(random())
    FROM generate_series(1, 20000) g;
    INSERT INTO ticket (org_id, requester_id, assignee_id, reference, subject, status, priority,
                        tags, fields, views, created_at, updated_at, due_at, deleted_at)
    SELECT pg_temp.skewed(200), pg_temp.skewed(20000),
           CASE WHEN random() < 0.95 THEN pg_temp.skewed(500) END,
           'T-' || upper(left(md5(g::text), 8)),
           concat_ws(' ', pg_temp.word(pg_temp.skewed(5000)), pg_temp.word(pg_temp.skewed(5000)),
                     'fails after', pg_temp.word(pg_temp.skewed(5000))),
           CASE WHEN random() < 0.01 + 0.3 * (g / 6e4) ^ 12 THEN 'open'
                WHEN random() < 0.02 THEN 'pending' ELSE 'closed' END,
           pg_temp.skewed(4), ARRAY['tag' || pg_temp.skewed(400), 'tag' || pg_temp.skewed(400)],
           jsonb_build_object('order', g % 20000, 'channel', 'c' || pg_temp.skewed(5)), 0,
           pg_temp.at(g / 6e4), pg_temp.at(g / 6e4) + random() * interval '2 days',
           pg_temp.at(g / 6e4) + interval '3 days',
           CASE WHEN random() < 0.02 THEN pg_temp.at(random()) END
    FROM generate_series(1, 60000) g;
    INSERT INTO comment (ticket_id, author_id, body, is_public, created_at)
    SELECT 1 + floor(59999 * random()), pg_temp.skewed(20000), repeat(pg_temp.word(g) || ' ', 12),
           random() < 0.8, pg_temp.at(g / 12e4)
    FROM generate_series(1, 120000) g;
    INSERT INTO notification (person_id, ticket_id, is_read, created_at)
    SELECT pg_temp.skewed(2000), g % 60000, random() > 0.05, pg_temp.at(g / 1e5)
    FROM generate_series(1, 100000) g;
    INSERT INTO job (queue, state, payload, run_at, locked_at)
    SELECT 'q' || pg_temp.skewed(4),
           CASE WHEN g > 49500 THEN 'waiting' WHEN g % 2000 = 0 THEN 'running' ELSE 'done' END,
           jsonb_build_object('ticket', g), pg_temp.at(g / 5e4),
           CASE WHEN g <= 49500 THEN pg_temp.at(g / 5e4) END
    FROM generate_series(1, 50000) g;
    INSERT INTO login (person_id, token, seen_at)
    SELECT pg_temp.skewed(20000), md5(g::text), pg_temp.at(random())
    FROM generate_series(1, 20000) g;
    INSERT INTO event (ticket_id, actor_id, kind, at)
    SELECT 1 + floor(59999 * random()), pg_temp.skewed(20000), 'k' || pg_temp.skewed(8),
           pg_temp.at(g / 15e4)
    FROM generate_series(1, 150000) g"""


def create(url):
    with_django.connect(url)
    with connection.schema_editor() as editor:
        for table in (Org, Person, Ticket, Comment, Notification, Job, Login):
            editor.create_model(table)
    connection.close()
    with psycopg.connect(url) as loader:
        loader.execute(FUNCTIONS + ROWS)


def run(url, seed):
    with_django.run(url, seed, actions)


def actions(chance):
    """Each thing that the application does, with how often."""
    skewed = chance.skewed

    def recent():
        return 60001 - skewed(60000)

    def now():
        return NOW + chance.random() * DAY

    live = Ticket.objects.filter(deleted_at=None)
    unread = Notification.objects.filter(is_read=False)

    def of_org():
        return live.filter(org=skewed(200))

    def open_ticket():
        Ticket.objects.create(
            org_id=skewed(200),
            requester_id=skewed(20000),
            reference=f"T-{md5(chance.random())[:8].upper()}",
            subject=f"{word(skewed(5000))} is broken",
            status="open",
            priority=1,
            tags=[f"tag{skewed(400)}"],
            fields={"order": skewed(20000)},
            created_at=now(),
            updated_at=now(),
            due_at=now() + 3 * DAY,
        )

    def reply():
        ticket, author = recent(), skewed(20000)
        Comment.objects.create(
            ticket_id=ticket, author_id=author, body="Thanks", is_public=True, created_at=now()
        )
        Ticket.objects.filter(pk=ticket).update(updated_at=now())
        Event.objects.create(ticket_id=ticket, actor_id=author, kind="k1", at=now())
        Notification.objects.create(person_id=skewed(2000), ticket_id=ticket, created_at=now())
        Job.objects.create(queue="q1", state="waiting", payload={"ticket": ticket}, run_at=now())

    def close():
        ticket = Ticket.objects.get(pk=recent())
        ticket.status, ticket.updated_at = "closed", now()
        ticket.save()

    def work():
        with transaction.atomic():
            due = Job.objects.filter(state="waiting", queue=f"q{skewed(4)}", run_at__lte=now())
            job = due.select_for_update(skip_locked=True).order_by("run_at").first()
            if job:
                Job.objects.filter(pk=job.pk).update(state="running", locked_at=now())
        if job:
            Job.objects.filter(pk=job.pk).update(state="done")

    def request():
        login = Login.objects.select_related("person").get(token=md5(chance.randint(1, 20000)))
        Login.objects.filter(pk=login.pk).update(seen_at=now())
        Person.objects.filter(pk=login.person_id).update(seen_at=now())

    def show():
        ticket = live.select_related("requester", "org").filter(pk=recent()).first()
        if ticket:
            Ticket.objects.filter(pk=ticket.pk).update(views=F("views") + 1)
            comments = Comment.objects.filter(ticket=ticket, is_public=True).order_by("created_at")
            list(Person.objects.filter(pk__in=[comment.author_id for comment in comments]))

    def search():
        vector = SearchVector("subject", config="english")
        wanted = SearchQuery(word(chance.randint(20, 5000)), config="english")
        return live.annotate(words=vector).filter(words=wanted).order_by("-updated_at")[:20]

    def daily():
        week = of_org().filter(created_at__gte=now() - 7 * DAY)
        return week.annotate(day=TruncDay("created_at")).values("day").annotate(n=Count("id"))

    def mine():
        assigned = live.filter(assignee=skewed(500), status__in=["open", "pending"])
        return assigned.order_by("-priority", "created_at")[:25]

    def involved():
        person = skewed(20000)
        return live.filter(Q(requester=person) | Q(assignee=person)).order_by("-id")[:10]

    def activity():
        month = Event.objects.filter(actor_id=skewed(20000), at__gte=now() - 45 * DAY)
        return month.order_by("-at")[:20]

    return [
        (request, 100),
        (show, 60),
        (reply, 50),
        (open_ticket, 25),
        (close, 20),
        (work, 40),
        (search, 8),
        (daily, 8),
        (mine, 40),
        (involved, 8),
        (activity, 8),
        (lambda: of_org().filter(status="open").order_by("-updated_at")[:25], 50),
        (lambda: of_org().filter(status="open").count(), 30),
        (lambda: of_org().filter(status="open", assignee=None).order_by("created_at")[:25], 10),
        (lambda: of_org().order_by("-created_at")[:25], 20),
        (lambda: live.filter(tags__contains=[f"tag{chance.randint(50, 400)}"]).count(), 8),
        (lambda: live.filter(fields__contains={"order": chance.randrange(20000)}), 10),
        (lambda: live.filter(reference__startswith=f"T-{md5(recent())[:4].upper()}")[:10], 10),
        (lambda: live.filter(status="open", due_at__lt=now()).order_by("due_at")[:50], 5),
        (lambda: Ticket.objects.filter(deleted_at__lt=now() - 178 * DAY).values("id"), 2),
        (lambda: Person.objects.filter(email__iexact=f"user{skewed(20000)}@example.com"), 20),
        (lambda: Person.objects.filter(name__icontains=word(skewed(20000))[1:6])[:10], 10),
        (lambda: Person.objects.filter(org=skewed(200), role="agent").order_by("name"), 10),
        (lambda: Person.objects.filter(seen_at__gte=now() - DAY).count(), 1),
        (lambda: unread.filter(person=skewed(2000)).count(), 60),
        (lambda: unread.filter(person=skewed(2000)).order_by("-created_at")[:10], 20),
        (lambda: unread.filter(person=chance.randint(1, 2000)).update(is_read=True), 10),
        (lambda: Event.objects.filter(ticket_id=recent()).order_by("at"), 25),
        (lambda: Comment.objects.filter(author=skewed(20000)).aggregate(Max("created_at")), 5),
        (lambda: Job.objects.filter(state="running", locked_at__lt=now() - DAY).values("id"), 4),
        (lambda: Login.objects.filter(seen_at__lt=NOW - 179.9 * DAY).delete(), 1),
        (lambda: Org.objects.get(pk=skewed(200)), 30),
    ]
