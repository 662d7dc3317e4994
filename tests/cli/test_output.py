"""What the commands tell someone who is not sure what went wrong, or what won."""

import csv
import io
import json
import shlex
import sys
import traceback

import pytest

from support import scripted
from unseat.cli import progress
from unseat.cli.commands import status
from unseat.cli.output import telling_traceback
from unseat.core.score import Score, as_score
from unseat.errors import InputError
from unseat.store.records import Counts


@pytest.fixture
def run_folder(fleet, tmp_path):
    """Scores two files with a command that prints what `code` makes of the candidate `c`."""

    def run(code, study):
        (tmp_path / "ideas").mkdir()
        (tmp_path / "ideas/brève.txt").write_text("ab")
        (tmp_path / "ideas/long.txt").write_text("abcd")
        program = f"import json, sys; c = json.load(sys.stdin); print(json.dumps({code}))"
        (tmp_path / "p.json").write_text(json.dumps({"argv": [sys.executable, "-c", program]}))
        options = ["--scorer", "command", "--problem", "p.json", "--workers", 1, "--study", study]
        return fleet.cli("run", "ideas", *options, cwd=tmp_path)

    return run


def test_the_winner_of_a_folder_is_named_and_a_failure_gives_a_retry_that_works(run_folder):
    done = run_folder("1 if len(c) == 2 else sys.exit('too long')", "l'idée")
    assert "The winner is in ideas/brève.txt\n" in done.stderr
    assert "too long" in done.stderr
    assert "Traceback" not in done.stderr
    retry = shlex.split(done.stderr.splitlines()[-1].partition(": ")[2])
    assert (done.returncode, retry) == (3, ["unseat", "retry", "l'idée", "--scorer", "command"])


@pytest.mark.parametrize("pruned", [0, 3])
def test_the_rounds_of_a_study_add_up_also_where_some_were_pruned(pruned):
    counts = Counts(submitted=2 + pruned, measured=2, pruned=pruned).as_dict()
    round = {"round": 1, "promoted": True, "counts": counts, "reason": None}
    cells = {column.header: str(*column.cells) for column in status._rounds([round]).columns}
    assert cells.get("Pruned") == ("3" if pruned else None)


@pytest.mark.parametrize(("call", "is_shown"), [(as_score, False), (lambda v: Score(v), True)])
def test_a_traceback_is_shown_only_if_it_passes_through_the_users_code(call, is_shown):
    with pytest.raises(InputError) as raised:
        call(float("nan"))
    text = "".join(traceback.format_exception(raised.type, raised.value, raised.tb.tb_next))
    assert telling_traceback(text) == (text if is_shown else None)


def test_a_round_with_nothing_feasible_shows_a_reason(run_folder):
    done = run_folder("dict(value=0, feasible=False, reason='no licence')", "hopeless")
    assert 'First infeasible: "ab": no licence' in done.stderr


def test_text_outside_the_locale_is_escaped_and_json_in_a_sheet_stays_json(fleet):
    candidate = {"dish": "crème\x9b\x7f\u202e"}
    with fleet.connect(workers=1) as client:
        client.study("accents", scripted.echo).submit([candidate]).wait()
    ranked = fleet.cli("rank", "accents", env={"PYTHONIOENCODING": "ascii"})
    assert (ranked.returncode, r"cr\xe8me" in ranked.stdout) == (0, True)
    sheet = fleet.cli("export", "accents", "--format", "csv").stdout
    [row] = csv.DictReader(io.StringIO(sheet))
    assert (json.loads(row["candidate"]), row["candidate"].isprintable()) == (candidate, True)


def test_off_a_terminal_a_line_with_no_news_comes_once_a_minute(fleet, capsys):
    with fleet.connect(workers=1) as client:
        round = client.study("quiet", scripted.echo).submit([1])
        round.wait()
    display = progress._Display(round, None)
    start = display._printed_at
    for second in range(80):
        display._print("0/2 done" if second < 75 else "1/2 done", start + second + 0.5)
    assert capsys.readouterr().err.splitlines() == ["0/2 done", "0/2 done", "1/2 done"]
