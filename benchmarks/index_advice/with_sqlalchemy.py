"""Creates and runs an application whose statements come from SQLAlchemy."""

import psycopg
import sqlalchemy as sa
from sqlalchemy import orm

from benchmarks.index_advice.seeded import Chance


def _engine(url):
    return sa.create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.StaticPool
    )


def create(url, metadata, rows):
    metadata.create_all(engine := _engine(url))
    engine.dispose()
    with psycopg.connect(url) as loader:
        loader.execute(rows)


def run(url, seed, actions):
    """`actions(chance, session)` lists functions with their counts. Each call is a transaction,
    and a statement that it returns is run."""
    chance = Chance(seed)
    with orm.Session(engine := _engine(url)) as session:
        for action in chance.calls(actions(chance, session)):
            if (statement := action()) is not None:
                session.execute(statement, execution_options={"synchronize_session": False})
            session.commit()
            session.expunge_all()
    engine.dispose()
