"""A parcel carrier's back end, whose statements come from SQLAlchemy with bound parameters.

It writes about as often as it reads: scans, couriers' positions and an outbox. A few shippers send
most of the parcels. It starts with primary keys and one unique key, and its foreign keys cascade.
"""

import sqlalchemy as sa
from sqlalchemy import Column, func, orm, select
from sqlalchemy.dialects import postgresql as pg

from benchmarks.index_advice import with_sqlalchemy
from benchmarks.index_advice.seeded import DAY, NOW, md5

BUDGET = 35_000_000

# Picked by a model from the statements below, before any advice was seen.
REFERENCE = [
    "recipient (lower(email))",
    "recipient (postcode text_pattern_ops)",
    "recipient USING gin (street gin_trgm_ops)",
    "parcel (shipper_id, created_at)",
    "parcel (recipient_id)",
    "parcel (courier_id, promised_at) WHERE stage = 'out'",
    "parcel (depot_id, promised_at) WHERE stage = 'sorted'",
    "parcel ((extra ->> 'order'))",
    "parcel USING gin (extra jsonb_path_ops)",
    "item (parcel_id)",
    "item (sku)",
    "scan (parcel_id, at)",
    "scan USING brin (at)",
    "claim USING gin (words)",
    "claim (parcel_id)",
    "claim (opened_at) WHERE closed_at IS NULL",
    "outbox (id) WHERE sent_at IS NULL",
]


class Base(orm.DeclarativeBase):
    pass


def model(name, /, *arguments, **columns):
    columns = {"id": Column(sa.BigInteger, primary_key=True, autoincrement=True), **columns}
    table = {"__tablename__": name.lower(), "__table_args__": arguments}
    return type(name, (Base,), table | columns)


def key(table, **options):
    return Column(sa.ForeignKey(f"{table}.id", **options))


def moment(**options):
    return Column(sa.DateTime(timezone=True), **options)


Depot = model("Depot", name=Column(sa.Text))
Shipper = model("Shipper", name=Column(sa.Text), balance=Column(sa.Integer))
Courier = model("Courier", depot_id=key("depot"), place=Column(sa.Float), seen_at=moment())
Recipient = model(
    "Recipient", email=Column(sa.Text), street=Column(sa.Text), postcode=Column(sa.Text)
)
Parcel = model(
    "Parcel",
    code=Column(sa.Text, unique=True),
    shipper_id=key("shipper"),
    recipient_id=key("recipient"),
    depot_id=key("depot"),
    courier_id=key("courier"),
    stage=Column(sa.Enum("new", "sorted", "out", "delivered", "lost", name="stage")),
    grams=Column(sa.Integer),
    extra=Column(pg.JSONB),
    created_at=moment(),
    promised_at=moment(),
    cancelled_at=moment(),
    items=orm.relationship("Item", passive_deletes=True),
)
Item = model(
    "Item",
    parcel_id=key("parcel", ondelete="CASCADE"),
    sku=Column(sa.Text),
    cents=Column(sa.Integer),
)
Scan = model(
    "Scan",
    {"postgresql_partition_by": "RANGE (at)"},
    at=moment(primary_key=True),
    parcel_id=Column(sa.BigInteger),
    depot_id=Column(sa.Integer),
    kind=Column(sa.Text),
)
Claim = model(
    "Claim",
    parcel_id=key("parcel", ondelete="CASCADE"),
    story=Column(sa.Text),
    words=Column(pg.TSVECTOR, sa.Computed("to_tsvector('english', story)", persisted=True)),
    opened_at=moment(),
    closed_at=moment(),
)
Outbox = model("Outbox", topic=Column(sa.Text), body=Column(pg.JSONB), sent_at=moment())

ROWS = """
    CREATE EXTENSION pg_trgm;
    CREATE TABLE scan_apr PARTITION OF scan FOR VALUES FROM (MINVALUE) TO ('2025-05-01Z');
    CREATE TABLE scan_may PARTITION OF scan FOR VALUES FROM ('2025-05-01Z') TO ('2025-06-01Z');
    CREATE TABLE scan_jun PARTITION OF scan FOR VALUES FROM ('2025-06-01Z') TO ('2025-07-01Z');
    CREATE TABLE scan_jul PARTITION OF scan FOR VALUES FROM ('2025-07-01Z') TO (MAXVALUE);
    ALTER TABLE courier SET (fillfactor = 50);
    CREATE FUNCTION pg_temp.zipf(n int) RETURNS int LANGUAGE sql RETURN floor(n ^ random());
    CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
        RETURN translate(left(md5(n::text), 8), '0123456789', 'ghiklmnopr');
    CREATE FUNCTION pg_temp.at(part float8) RETURNS timestamptz LANGUAGE sql
        RETURN timestamptz '2025-07-01Z' - (1 - part) * interval '90 days';
    SELECT setseed(0.2);
    INSERT INTO depot (name) SELECT 'Depot ' || g FROM generate_series(1, 40) g;
    INSERT INTO shipper (name, balance) SELECT 'Shop ' || g, 0 FROM generate_series(1, 1000) g;
    INSERT INTO courier (depot_id, place, seen_at)
    SELECT pg_temp.zipf(40), random(), pg_temp.at(random()) FROM generate_series(1, 3000) g;
    INSERT INTO recipient (email, street, postcode)
    SELECT 'Person' || g || '@example.org', g % 90 || ' ' || pg_temp.word(g % 9000) || ' Road',
           upper(left(md5((g % 6000)::text), 6))
    FROM generate_series(1, 40000) g;
    INSERT INTO parcel (code, shipper_id, recipient_id, depot_id, courier_id, stage, grams, extra,
                        created_at, promised_at, cancelled_at)
    SELECT 'P' || g, pg_temp.zipf(1000), 1 + floor(39999 * random()), pg_temp.zipf(40),
           pg_temp.zipf(3000),
           CASE WHEN g < 76000 THEN CASE WHEN random() < 0.002 THEN 'lost' ELSE 'delivered' END
                ELSE (ARRAY['new', 'sorted', 'out'])[1 + g % 3] END::stage,
           pg_temp.zipf(30000),
           jsonb_build_object('order', 'O' || g, 'campaign', pg_temp.zipf(2000)),
           pg_temp.at(g / 8e4), pg_temp.at(g / 8e4) + (1 + 3 * random()) * interval '1 day',
           CASE WHEN random() < 0.03 THEN pg_temp.at(g / 8e4) END
    FROM generate_series(1, 80000) g;
    INSERT INTO item (parcel_id, sku, cents)
    SELECT 1 + (g - 1) * 2 / 3, 'S' || pg_temp.zipf(20000), pg_temp.zipf(9000)
    FROM generate_series(1, 120000) g;
    INSERT INTO scan (at, parcel_id, depot_id, kind)
    SELECT pg_temp.at(g / 24e4), greatest(1, g / 3 - floor(2000 * random())), pg_temp.zipf(40),
           CASE WHEN random() < 0.01 THEN 'damaged' ELSE 'seen' END
    FROM generate_series(1, 239999) g;
    INSERT INTO claim (parcel_id, story, opened_at, closed_at)
    SELECT g * 7, concat_ws(' ', 'The', pg_temp.word(pg_temp.zipf(3000)), 'arrived without its',
                            pg_temp.word(pg_temp.zipf(3000)), repeat('and nobody came ', 8)),
           pg_temp.at(g / 1e4), CASE WHEN random() > 0.04 THEN pg_temp.at(g / 1e4) END
    FROM generate_series(1, 10000) g;
    INSERT INTO outbox (topic, body, sent_at)
    SELECT 't' || pg_temp.zipf(6), jsonb_build_object('parcel', g),
           CASE WHEN g < 59700 THEN pg_temp.at(g / 6e4) END
    FROM generate_series(1, 60000) g"""


def create(url):
    with_sqlalchemy.create(url, Base.metadata, ROWS)


def run(url, seed):
    with_sqlalchemy.run(url, seed, actions)


def actions(chance, session):
    """Each thing that the application does, with how often."""

    def zipf(n):
        return int(n ** chance.random())

    def word(n):
        return md5(n)[:8].translate(str.maketrans("0123456789", "ghiklmnopr"))

    def moving():
        return chance.randint(76000, 80000)

    def now():
        return NOW + chance.random() * DAY

    live = select(Parcel).where(Parcel.cancelled_at.is_(None))

    def book():
        shipper = zipf(1000)
        parcel = Parcel(
            code=f"N{md5(chance.random())[:10]}",
            shipper_id=shipper,
            recipient_id=chance.randint(1, 40000),
            depot_id=zipf(40),
            stage="new",
            grams=zipf(30000),
            extra={"order": f"N{zipf(10**6)}", "campaign": zipf(2000)},
            created_at=now(),
            promised_at=now() + 2 * DAY,
            items=[Item(sku=f"S{zipf(20000)}", cents=zipf(9000))],
        )
        session.add(parcel)
        return sa.update(Shipper).filter_by(id=shipper).values(balance=Shipper.balance - 1)

    def advance():
        if parcel := session.scalar(live.filter_by(code=f"P{moving()}")):
            parcel.stage = {"new": "sorted", "sorted": "out"}.get(parcel.stage, "delivered")
            session.add(Outbox(topic="t1", body={"parcel": parcel.id}))

    def scan():
        session.add(Scan(at=now(), parcel_id=moving(), depot_id=zipf(40), kind="seen"))

    def relay():
        unsent = select(Outbox.id).where(Outbox.sent_at.is_(None)).order_by(Outbox.id).limit(3)
        batch = unsent.with_for_update(skip_locked=True).scalar_subquery()
        return sa.update(Outbox).where(Outbox.id.in_(batch)).values(sent_at=now())

    def recent_of_shipper():
        own = live.filter_by(shipper_id=zipf(1000)).order_by(Parcel.created_at.desc()).limit(20)
        session.scalars(own.options(orm.selectinload(Parcel.items))).all()

    def of_recipient():
        email = f"person{chance.randint(1, 40000)}@example.org"
        return live.join(Recipient).where(func.lower(Recipient.email) == email)

    def route():
        own = live.filter_by(courier_id=zipf(3000), stage="out").join(Recipient)
        return own.add_columns(Recipient.street).order_by(Parcel.promised_at)

    def to_load():
        sorted_here = live.filter_by(depot_id=zipf(40), stage="sorted")
        return sorted_here.order_by(Parcel.promised_at).limit(30)

    def invoice():
        week = Parcel.shipper_id == zipf(1000), Parcel.created_at > now() - 7 * DAY
        return select(func.count(), func.sum(Item.cents)).join_from(Parcel, Item).where(*week)

    def hourly():
        start, hour = now() - chance.randint(2, 60) * DAY, func.date_trunc("hour", Scan.at)
        day = Scan.at.between(start, start + DAY)
        return select(hour.label("hour"), func.count()).where(day).group_by("hour")

    def search():
        wanted = func.plainto_tsquery("english", word(chance.randint(30, 3000)))
        return select(Claim.id, Claim.story).where(Claim.words.bool_op("@@")(wanted)).limit(20)

    def claims():
        unsettled = select(Claim.id, Parcel.code).join(Parcel).where(Claim.closed_at.is_(None))
        return unsettled.order_by(Claim.opened_at).limit(25)

    def position():
        own = sa.update(Courier).filter_by(id=zipf(3000))
        return own.values(place=chance.random(), seen_at=now())

    def by_postcode():
        start = md5(chance.randrange(6000))[:4].upper()
        return select(Recipient).where(Recipient.postcode.like(f"{start}%")).limit(20)

    def by_street():
        return select(Recipient).where(Recipient.street.icontains(word(chance.randrange(9000))[:6]))

    def top_up():
        row = pg.insert(Shipper).values(id=zipf(1000), name="Shop", balance=9)
        return row.on_conflict_do_update(index_elements=["id"], set_={"balance": 9})

    def recall():
        sold = Parcel.items.any(Item.sku == f"S{chance.randint(500, 20000)}")
        return select(Parcel.code).where(sold)

    def history():
        return select(Scan).filter_by(parcel_id=moving()).order_by(Scan.at.desc())

    return [
        (position, 300),
        (scan, 150),
        (book, 50),
        (advance, 80),
        (relay, 40),
        (top_up, 10),
        (recent_of_shipper, 40),
        (of_recipient, 25),
        (route, 50),
        (to_load, 25),
        (invoice, 6),
        (hourly, 4),
        (search, 10),
        (claims, 10),
        (by_postcode, 15),
        (by_street, 8),
        (recall, 4),
        (history, 60),
        (lambda: live.where(Parcel.extra["order"].astext == f"O{moving()}"), 20),
        (lambda: live.where(Parcel.extra.contains({"campaign": chance.randint(200, 2000)})), 5),
        (lambda: select(func.max(Scan.at)).filter_by(parcel_id=moving()), 30),
        (lambda: select(Courier).filter_by(depot_id=zipf(40)).where(Courier.seen_at > NOW), 6),
        (lambda: select(func.count()).where(Outbox.sent_at.is_(None)), 5),
        (lambda: select(sa.exists().where(Claim.parcel_id == moving())), 15),
        (lambda: select(Item).filter_by(parcel_id=moving()), 30),
        (lambda: select(Depot).order_by(Depot.name), 10),
        (lambda: select(Shipper).filter_by(id=zipf(1000)), 40),
        (lambda: sa.delete(Parcel).filter_by(id=chance.randint(1, 5000)), 6),
        (lambda: sa.update(Parcel).filter_by(id=moving()).values(cancelled_at=now()), 5),
        (lambda: sa.update(Claim).filter_by(id=zipf(10000)).values(closed_at=now()), 5),
        (lambda: sa.insert(Claim).values(parcel_id=moving(), story="Wet", opened_at=now()), 5),
    ]
