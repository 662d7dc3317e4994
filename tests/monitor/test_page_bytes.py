"""However large the metrics, what is read at once is bounded in bytes."""

import contextlib
import io
import json
import tracemalloc

import psycopg
import pytest

import unseat
from unseat.cli.main import app
from unseat.store.rounds import pages
from unseat.store.rounds.decide import feasible_scores

BOUND = 200_000
LARGE = 50_000
# Small ones come first, so that a page sized by what came before would be caught out.
SIZES = [*range(1, 30), *range(LARGE, LARGE + 200), *range(30, 60)]
BY_VALUE = sorted(SIZES, key=lambda size: -(size % 7))


@pytest.fixture(scope="module")
def study(client, request):
    study = client.study("wordy", f"{request.path.with_name('watched.py')}:wordy")
    study.submit(SIZES).wait()
    return study


@pytest.fixture
def reads(study, monkeypatch):
    """The bytes of text in each answer of the store."""
    sizes = []

    def measured(fetch):
        def fetch_and_note(*arguments):
            rows = fetch(*arguments)
            sizes.append(sum(len(c) for row in rows for c in row if isinstance(c, str)))
            return rows

        return fetch_and_note

    for kind, name in ((psycopg.Cursor, "fetchall"), (psycopg.ServerCursor, "fetchmany")):
        monkeypatch.setattr(kind, name, measured(getattr(kind, name)))
    monkeypatch.setattr(pages, "PAGE_BYTES", BOUND)
    return sizes


def contenders(study):
    def read(connection):
        return [s.metrics["size"] for _, s in feasible_scores(connection, study.latest_round())]

    return study._session.database.autocommit(read)


@pytest.mark.parametrize(
    ("read", "expected", "passes"),
    [
        (lambda study: [len(e.score.metrics["log"]) for e in study.entries()], SIZES, 1),
        (contenders, SIZES, 1),
        (lambda study: [len(s.metrics["log"]) for _, s in unseat.rank(study).ranking], BY_VALUE, 2),
    ],
)
def test_a_page_is_one_row_past_the_bound_at_most_and_is_not_one_row(
    study, reads, read, expected, passes
):
    assert read(study) == expected
    assert BOUND <= max(reads) < BOUND + LARGE * 1.2
    assert len(reads) < passes * 200 / 3


@pytest.mark.parametrize(
    "command",
    [
        "export wordy",
        "rank wordy --top 200",
        "rank wordy --format json --pareto value:max,size:max",
        "report wordy",
    ],
)
@pytest.mark.slow
def test_a_command_holds_a_few_pages_and_not_every_score(
    fleet, study, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(pages, "PAGE_BYTES", BOUND)
    monkeypatch.setenv("UNSEAT_DATABASE_URL", fleet.database_url)
    monkeypatch.setenv("UNSEAT_BROKER_URL", fleet.broker_url)
    monkeypatch.chdir(tmp_path)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app(command.split(), standalone_mode=False)  # which also imports all that it needs
    with open("out", "w") as out, contextlib.redirect_stdout(out):
        tracemalloc.start()
        app(command.split(), standalone_mode=False)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < sum(SIZES) / 2
    if "json" in command:
        assert [row["candidate"] for row in json.loads(printed.getvalue())["ranking"]] == BY_VALUE
