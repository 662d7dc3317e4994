"""`released/store.sql` is a store of format 0001, filled by the scorers beside it."""

import asyncio
import sys
from pathlib import Path

import pytest

import unseat
from support.fleet import Fleet
from unseat.core.identity.loading import load_reference

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def fleet(database_url, redis):
    """With no tables yet."""
    with Fleet(database_url, redis.url) as fleet:
        yield fleet


def test_its_scores_stay_cached_where_nothing_was_unseen_and_its_rounds_end(fleet, project):
    project.write({file.stem: file.read_text() for file in RELEASED.glob("*.txt")})
    project.write({"k.txt": "1", "fixed.txt": "1"})
    alone, helped = project.path / "alone.py", f"{project.path / 'helped.py'}:score"
    fleet.sql((RELEASED / "store.sql").read_text())
    assert fleet.cli("migrate").returncode == 0

    with unseat.PostgresStore(fleet.database_url) as store:
        # The keys of a function that is not pinned had its bytecode in them.
        for name in ["pinned", "plain"][: 2 if sys.version_info[:2] == (3, 11) else 1]:
            cache = unseat.ScoreCache(load_reference(f"{alone}:{name}"), namespace="n", store=store)
            assert asyncio.run(cache.scorer(5, None)).value == 5
    assert fleet.sql("SELECT count(*) FROM memos") == [(2,)]

    with fleet.connect(workers=1) as client:

        def cached(name, scorer=None):
            study = client.study(name, scorer or f"{alone}:{name}")
            return study.submit([1, 2]).wait().counts.cached

        for study, scorer in ("open alone", f"{alone}:plain"), ("open helped", helped):
            (still_open,) = client.stored(study).resume(scorer)
            assert still_open.wait().incumbent[0] == 3
        assert [cached(name) for name in ("plain", "reading", "bound", "pinned")] == [2, 2, 2, 2]
        assert client.stored("plain").verify(f"{alone}:plain").checked == 2
        assert cached("score", helped) == 0  # nobody knows what its helper was
        project.replace("alone.py", "a comment", "another")
        assert cached("plain") == 2
        project.write({"k.txt": "5"})
        assert cached("reading") == 0
