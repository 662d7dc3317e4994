"""Lambdas, closures, partials, objects and notebook cells, on a client's own workers."""

import functools
import subprocess
import sys
import threading

import numpy
import pandas
import pytest
from jupyter_client.manager import KernelManager

import unseat
from unseat.scorers import combine


def weighted(candidate, problem, weight):
    return candidate * weight


def a_closure(weight):
    @unseat.scorer(name="named")
    async def score(candidate, problem):
        return candidate * weight

    return score


def an_object(weight):
    class Model:
        def __init__(self):
            self.table = pandas.DataFrame({"weight": numpy.full(3, weight)})

        def __call__(self, candidate, problem):
            return candidate * self.table.weight.mean()

    return Model()


@pytest.mark.parametrize(
    "make",
    [
        lambda weight: functools.partial(weighted, weight=weight),
        lambda weight: combine({"part": lambda candidate, problem: candidate * weight}),
        lambda weight: unseat.scorer(setup=lambda problem: weight)(lambda c, ready: c * ready),
        a_closure,
        pytest.param(an_object, marks=pytest.mark.slow),
    ],
)
def test_it_is_versioned_by_what_it_holds(client, name, make):
    results = [client.study(name, make(weight), name).submit([3]).wait() for weight in (1, 2, 1)]
    assert [(r.incumbent[1].value, r.counts.cached) for r in results] == [(3, 0), (6, 0), (3, 1)]


def test_what_cannot_be_sent_is_refused_with_the_fix(client):
    lock = threading.Lock()
    with pytest.raises(unseat.InputError, match=r"holds a lock.*version="):
        client.study("locked", lambda candidate, problem: lock.locked())
    with pytest.raises(unseat.InputError, match=r"cannot be sent.*lock.*inside the function"):
        client.study("locked", unseat.scorer(version="1")(lambda c, p: lock.locked()))


@pytest.mark.slow
def test_a_scorer_that_is_built_in_the_main_block_works(fleet, project):
    source = """
        import functools, unseat
        def weighted(candidate, problem, weight): return candidate * weight * SCALE
        if __name__ == "__main__":
            SCALE = 2
            score = functools.partial(weighted, weight=3)
            with unseat.connect(workers=1) as client:
                print(client.study("main", score).submit([1]).wait().incumbent[1].value)
    """
    command = [sys.executable, project.write({"main.py": source}).path / "main.py"]
    assert subprocess.check_output(command, env=fleet.env) == b"6.0\n"


@pytest.fixture
def run_cell(fleet, project):
    project.write({"helper.py": "H = 1", "d.txt": "1"})
    manager = KernelManager(transport="tcp", ip="127.0.0.1")
    private = dict.fromkeys(("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"), str(project.path.parent))
    manager.start_kernel(cwd=project.path, env=fleet.env | private)
    kernel = manager.client()
    kernel.start_channels()

    def run(source):
        shown = []
        reply = kernel.execute_interactive(source, output_hook=shown.append, timeout=120)
        assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
        return "".join(message["content"].get("text", "") for message in shown)

    try:
        kernel.wait_for_ready(120)
        yield run
        run("client.close()")
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_jupyter_notebook(run_cell, project):
    cell = "def score(c, p):\n    return c * K * helper.H * factor()"
    submit = "r = study.submit([2]).wait(); print('got', r.incumbent[1].value, r.counts.cached)"
    in_process = (
        "print((await unseat.ScoreCache(score, namespace='n', store=store).scorer(2, 0)).value)"
    )
    run_cell("import functools, helper, unseat\nK, store = 1, unseat.MemoryStore()")
    run_cell("@functools.cache\ndef factor():\n    return int(open('d.txt').read())")
    run_cell(f"{cell}\nclient = unseat.connect(workers=1)\nstudy = client.study('cells', score)")
    assert (run_cell(submit), run_cell(in_process)) == ("got 2.0 0\n", "2.0\n")
    run_cell(f"# The same again.\n{cell}\nstudy = client.study('cells', score)")
    assert run_cell(submit) == "got 2.0 1\n"
    run_cell("K = 5")
    assert ("got 10.0 0" in run_cell(submit), run_cell(in_process)) == (True, "10.0\n")
    for file, value in ("d.txt", 20), ("helper.py", 40):
        project.replace(file, "1", "2")
        said = run_cell(submit)
        assert f"got {value}.0 0" in said and f"measuring again: {file} changed" in said
