"""The cache follows the code and the data that a scorer really uses, on real workers."""

import json
import random
import sqlite3
import subprocess
import sys
import textwrap

import pytest

import unseat
from support.servers import wait_until

SHOP = {
    "main.py": """
        from pathlib import Path
        HERE = Path(__file__).parent
        EARLY = int((HERE / "early.txt").read_text())

        def score(candidate, problem):
            import helper
            with open(HERE / "calls.log", "a") as log:
                log.write(f"{candidate}\\n")
            return candidate * helper.K * EARLY * int((HERE / "late.txt").read_text())
    """,
    "helper.py": "K = 1\n",
    "early.txt": "1",
    "late.txt": "1",
}


def values(result):
    return [score.value for _, score in result.scored()]


def test_an_edit_is_measured_again_and_named_and_undoing_it_is_free(client, project, name, caplog):
    study = client.study(name, project.write(SHOP).scorer, name)
    assert study.submit([1, 2]).wait().incumbent[0] == 2
    for file in ("helper.py", "early.txt", "late.txt"):
        project.replace(file, "1", "-1")
        result = study.submit([1, 2]).wait()
        assert (result.incumbent, result.counts.measured) == ((1, unseat.Score(-1)), 2)
        assert caplog.messages[-1] == f"measuring again: {file} changed"
        project.replace(file, "-1", "1")
        result = study.submit([1, 2]).wait()
        assert (result.incumbent[0], result.counts.cached) == (2, 2)
    assert len((project.path / "calls.log").read_text().split()) == 8


@pytest.mark.slow
def test_two_copies_of_the_same_code_each_have_their_own_data(client, folders, name):
    one, two = folders("one").write(SHOP), folders("two").write(SHOP | {"late.txt": "2"})
    results = [client.study(name, f.scorer, name).submit([1]).wait() for f in (one, two, one)]
    assert [values(result) for result in results] == [[1], [2], [1]]


def scorer_of(body, head=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    imports = "import glob, importlib, os, shutil, sqlite3, subprocess, tempfile, time, unseat"
    here = "from pathlib import Path\nHERE = Path(__file__).parent"
    return {"main.py": f"{imports}\n{here}\n{head}\ndef score(c, p):\n{lines}"}


WAYS = """
total = len(os.listdir(HERE / "rows")) + len(list(HERE.glob("*.csv")))
total += importlib.import_module("plug" + "in").K
total += sqlite3.connect(HERE / "facts.db").execute("PRAGMA user_version").fetchone()[0]
try:
    total += int(open(HERE / "optional.txt").read())
except FileNotFoundError:
    pass
if os.fork() == 0:
    os._exit(int((HERE / "forked.txt").read_text()))
return total + os.waitstatus_to_exitcode(os.wait()[1])
"""


def test_other_ways_of_reading_are_seen(client, project, name, caplog):
    def set_version(number):
        (connection := sqlite3.connect(project.path / "facts.db")).execute(
            f"PRAGMA user_version = {number}"
        )
        connection.close()

    project.write(scorer_of(WAYS) | {"rows/a": "", "plugin.py": "K = 0", "forked.txt": "0"})
    set_version(0)
    study = client.study(name, project.scorer)
    assert values(study.submit([0]).wait()) == [1]
    project.write({"plugin.py": "K = 0  # a comment", "notes.md": ""})
    assert study.submit([0]).wait().counts.cached == 1
    project.write({"rows/b": "", "new.csv": "", "plugin.py": "K = 1"})
    assert values(study.submit([0]).wait()) == [4]
    assert caplog.messages[-1].endswith(
        "plugin.py, the list of *.csv and the list of rows/* changed"
    )
    project.write({"optional.txt": "1", "forked.txt": "1"})
    set_version(1)
    assert values(study.submit([0]).wait()) == [7]
    assert caplog.messages[-1].endswith("facts.db, forked.txt and optional.txt changed")


def test_data_beside_the_codes_folder_counts_when_run_from_above(fleet, folders, name, monkeypatch):
    code = folders("shop/code").write(scorer_of("return int((HERE.parent / 'k.txt').read_text())"))
    monkeypatch.chdir(code.path.parent)
    with fleet.connect(workers=1) as client:
        for k in (1, 2):
            folders("shop").write({"k.txt": str(k)})
            assert values(client.study(name, code.scorer).submit([0]).wait()) == [k]


def test_a_pattern_counts_although_the_scorer_writes_its_like_in_a_subfolder(client, project, name):
    body = "(HERE / 'out/last.csv').write_text('')\nreturn len(list(HERE.glob('*.csv')))"
    study = client.study(name, project.write(scorer_of(body) | {"out/keep": ""}).scorer)
    for count in (1, 2):
        project.write({f"{count}.csv": ""})
        assert values(study.submit([0]).wait()) == [count]


QUERY = """
(db := sqlite3.connect(HERE / "facts.db")).execute("CREATE TABLE IF NOT EXISTS facts (k)")
with sqlite3.connect(HERE / "calls.db") as calls:
    calls.execute("CREATE TABLE IF NOT EXISTS calls (c)")
    calls.execute("INSERT INTO calls VALUES (?)", [c])
return db.execute("SELECT k FROM facts").fetchone()[0] * int(open(HERE / "k.txt", "r+").read())
"""


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_file_that_is_open_for_update_counts_unless_it_is_written(client, project, name, journal):
    study = client.study(name, project.write(scorer_of(QUERY)).scorer, name)
    facts = sqlite3.connect(project.path / "facts.db", isolation_level=None)
    facts.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE facts AS SELECT 0 AS k")
    for fact, k in (1, 1), (2, 1), (3, 1), (3, 2), (3, 3):
        facts.execute("UPDATE facts SET k = ?", [fact])
        project.write({"k.txt": str(k)})
        assert values(study.submit([0]).wait()) == [fact * k]
    assert study.submit([0, 1]).wait().counts == unseat.Counts(2, 1, 1)
    facts.close()
    calls = sqlite3.connect(project.path / "calls.db")
    assert calls.execute("SELECT count(*) FROM calls").fetchall() == [(6,)]
    calls.close()


OWN_FILES = """
count = int((HERE / "count.txt").read_text())
(HERE / "count.new").write_text(str(count + 1))
os.replace(HERE / "count.new", HERE / "count.txt")
subprocess.run(f"echo {c} > {HERE}/out.txt", shell=True)
with tempfile.TemporaryDirectory(dir=HERE) as folder:
    shutil.copy(HERE / "out.txt", folder)
    return int(open(f"{folder}/out.txt").read())
"""


def test_what_a_scorer_writes_itself_does_not_count(client, project, name):
    study = client.study(name, project.write(scorer_of(OWN_FILES) | {"count.txt": "0"}).scorer)
    assert values(study.submit([1, 2]).wait()) == [1, 2]
    assert study.submit([1, 2, 3]).wait().counts == unseat.Counts(3, 1, 2)
    assert (project.path / "count.txt").read_text() == "3"


def test_a_file_counts_for_each_problem_that_may_use_it_and_no_other(client, project):
    head = "import functools\nshared = functools.cache(lambda: int((HERE / 'all.txt').read_text()))"
    files = {"north.txt": "1", "south.txt": "2", "all.txt": "10"}
    project.write(scorer_of("return shared() + int((HERE / p).read_text())", head) | files)
    north, south = (client.study(None, project.scorer, f"{n}.txt") for n in ("north", "south"))
    assert [values(study.submit([0, 1]).wait())[0] for study in (north, south)] == [11, 12]
    project.write({"north.txt": "3"})
    assert south.submit([0, 1]).wait().counts.cached == 2
    project.write({"all.txt": "20"})
    assert [values(study.submit([0, 1]).wait())[0] for study in (south, north)] == [22, 23]


@pytest.mark.slow
def test_what_setup_read_for_one_problem_is_not_used_after_an_edit(client, project):
    head = "@unseat.scorer(setup=lambda p: [int((HERE / p).read_text()) for _ in 'ab'])"
    project.write(scorer_of("return p[0]", head) | {"east.txt": "1", "west.txt": "2"})
    east, west = (client.study(None, project.scorer, f"{n}.txt") for n in ("east", "west"))
    assert [values(study.submit([0]).wait()) for study in (east, west)] == [[1], [2]]
    project.write({"east.txt": "3"})
    assert values(east.submit([0]).wait()) == [3]
    assert west.submit([0]).wait().counts.cached == 1


@pytest.mark.slow
def test_data_bound_into_a_scorer_at_import_is_never_stale(client, project, name):
    source = """
        import functools, pathlib
        K = int((pathlib.Path(__file__).parent / "k.txt").read_text())
        score = functools.partial(lambda c, p, k: c * k, k=K)
    """
    study = client.study(name, project.write({"main.py": source, "k.txt": "1"}).scorer, name)
    assert values(study.submit([2]).wait()) == [2]
    project.write({"k.txt": "5"})
    round = study.submit([2])
    with pytest.raises(unseat.UnseatError, match="Run the command again"):
        round.wait()
    round.cancel()
    assert values(client.study(name, project.scorer, name).submit([2]).wait()) == [10]


WAITING = """
def meet(step):
    (HERE.parent / f"at-{step}").touch()
    while not (HERE.parent / f"go-{step}").exists():
        time.sleep(0.01)
"""


@pytest.mark.parametrize("options", ["", "depends_on=['k.txt'], version='1'"])
def test_a_file_that_changes_and_changes_back_leaves_no_score(client, project, name, options):
    body = "meet(1)\nk = int((HERE / 'k.txt').read_text())\nmeet(2)\nreturn c * k"
    project.write(scorer_of(body, f"{WAITING}\n@unseat.scorer({options})") | {"k.txt": "1"})
    study = client.study(name, project.scorer, name)
    round = study.submit([6])
    for step, text in (1, "100"), (2, "1"):
        wait_until((project.path.parent / f"at-{step}").exists)
        project.write({"k.txt": text, f"../go-{step}": ""})
    assert values(round.wait()) == [6]
    project.write({"k.txt": "100"})
    assert values(study.submit([6]).wait()) == [600]
    project.write({"k.txt": "1"})
    again = study.submit([6]).wait()
    assert (values(again), again.counts.cached) == ([6], 1)


def test_a_file_that_one_slot_has_read_is_no_programs_output_in_another(fleet, project, name):
    body = textwrap.dedent("""\
        time.sleep(0.05)  # so that each candidate is worth a slot
        if c == 0:
            return 0  # which leaves a context that lists no input
        if c == 2:
            subprocess.run(["true"])
        meet(c)
        return c * int((HERE / "k.txt").read_text())
    """)
    project.write(scorer_of(body, WAITING) | {"k.txt": "1"})
    with fleet.connect(workers=2) as client:
        study = client.study(name, project.scorer, name)
        study.submit([0]).wait()
        round = study.submit([1, 2])
        wait_until((project.path.parent / "at-2").exists)
        project.write({"../go-1": ""})
        wait_until(lambda: round.progress().counts.measured == 1)
        project.write({"k.txt": "100", "../go-2": ""})
        assert values(round.wait()) == [100, 200]


def test_a_module_imported_late_is_the_one_that_was_hashed(client, project, name):
    project.write(scorer_of("meet(1)\nimport helper\nreturn helper.K", WAITING))
    round = client.study(name, project.write({"helper.py": "K = 1"}).scorer).submit([0])
    wait_until((project.path.parent / "at-1").exists)
    project.write({"helper.py": "K = 2", "../go-1": ""})
    assert values(round.wait()) == [1]


def test_a_pinned_scorer_keeps_its_scores_until_fresh_which_also_hides_memos(client, project, name):
    source = """
        import pathlib, unseat
        from unseat.scorers import combine
        K = int((pathlib.Path(__file__).parent / "k.txt").read_text())
        part = unseat.scorer(version="1")(lambda c, p: c * K)
        score = unseat.scorer(version="1")(combine({"part": part}))
    """
    study = client.study(name, project.write({"main.py": source, "k.txt": "1"}).scorer, name)
    assert study.submit([1, 2, 3]).wait().incumbent[0] == 3
    project.write({"k.txt": "-1"})
    assert study.submit([1, 2]).wait().counts.cached == 2
    fresh = client.study(name, project.scorer, name, fresh=True)
    result = fresh.submit([1]).wait()
    assert (result.promoted, result.incumbent) == (True, (1, unseat.Score(-1, True, {"part": -1})))
    assert fresh.submit([1]).wait().counts.cached == 1
    other = client.study(f"{name} too", project.scorer, name).submit([1, 2, 3]).wait()
    assert (values(other), other.counts.measured) == ([-1, -2, -3], 1)
    assert next(study.entries()).score.value == 1


def test_the_same_fresh_command_continues_its_round(client, project, name):
    project.write(scorer_of("c == 2 and meet(1)\nreturn c", WAITING))
    first = client.study(name, project.scorer, fresh=True).submit([1, 2])
    again = client.study(name, project.scorer, fresh=True)
    assert again.submit([1, 2]).number == first.number
    project.write({"../go-1": ""})
    first.wait()
    assert again.submit([1, 2]).wait().counts.cached == 2


@pytest.mark.slow
def test_the_parts_of_a_combination_follow_their_files_across_versions(client, project, name):
    source = """
        import parts
        from unseat.scorers import combine
        score = combine({"a": parts.score}, {"a": 1})
    """
    project.write(SHOP | {"main.py": source, "parts.py": SHOP["main.py"]})
    study = client.study(name, project.scorer, name)
    assert values(study.submit([3]).wait()) == [3]
    project.replace("main.py", "1}", "2}")
    assert values(study.submit([3]).wait()) == [6]
    assert (project.path / "calls.log").read_text() == "3\n"
    project.write({"late.txt": "5"})
    assert values(study.submit([3]).wait()) == [30]


def test_another_version_of_a_package_gives_a_notice(fleet, folders, project, name, caplog):
    sys.path.append(str((site := folders("site")).path))
    project.write({"main.py": "import widget\ndef score(c, p): return c"})
    for version in ("1.0", "2.0"):
        site.write(
            {"widget.py": "", "widget-0.dist-info/METADATA": f"Name: widget\nVersion: {version}"}
        )
        with fleet.connect(workers=1) as client:
            counts = client.study(name, project.scorer, name).submit([1]).wait().counts
    (notice,) = caplog.messages
    assert counts.cached == 1
    assert "widget 1.0 is now 2.0" in notice and "--fresh" in notice


def test_raising_a_limit_in_the_main_block_measures_only_the_new_round(fleet, project, name):
    source = f"""
        import unseat
        def score(candidate, problem): return candidate
        def propose(state): return [state.rng.random() for _ in range(4)]
        if __name__ == "__main__":
            with unseat.connect(workers=1) as client:
                study = client.study({name!r}, score)
                print(study.optimize(propose, max_rounds=5).counts.submitted)
    """
    command = [sys.executable, project.write({"main.py": source}).path / "main.py"]
    assert subprocess.check_output(command, env=fleet.env) == b"20\n"
    project.replace("main.py", "max_rounds=5", "max_rounds=6")
    assert subprocess.check_output(command, env=fleet.env) == b"4\n"


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))]
)
def test_after_any_edits_each_score_is_a_fresh_calls_and_nothing_is_measured_twice(
    client, project, name, seed
):
    rng, measured = random.Random(seed), set()
    state = {"helper.py": 1, "deep.py": 1, "early.txt": 1, "late.txt": 1}
    forms = {"helper.py": "from deep import D\nK = {} + D\n", "deep.py": "D = {}\n"}
    history = [state]
    study, defending = None, []
    for step in range(12):
        kind = rng.choice(["edit", "edit", "undo", "comment"])
        if kind == "edit":
            state = state | {rng.choice(sorted(state)): rng.randint(2, 9)}
        elif kind == "undo":
            state = rng.choice(history)
        history.append(state)
        texts = {file: forms.get(file, "{}").format(number) for file, number in state.items()}
        texts["main.py"] = textwrap.dedent(SHOP["main.py"])
        project.write({f: t + f"\n# {step}" * f.endswith(".py") for f, t in texts.items()})
        study = study or client.study(name, project.scorer, name)
        candidates = rng.sample(range(1, 5), 3)
        result = study.submit(candidates).wait()
        call = f"import main; print([main.score(c, None) for c in {candidates}])"
        fresh = subprocess.check_output([sys.executable, "-SBc", call], cwd=project.path, text=True)
        assert values(result) == json.loads(fresh)
        asked = {(*state.values(), candidate) for candidate in candidates}
        assert result.counts.measured == len(asked - measured)
        measured |= asked | {(*state.values(), each) for each in defending}
        defending = [result.incumbent[0]]
