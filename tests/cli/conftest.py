import json

import pytest

from support.watching import Log, ref


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


@pytest.fixture
def run_command(log):
    """The words of `unseat run` for these candidates and the scripted scorer."""

    def words(candidates, *options, scorer="obey"):
        (log.folder / "in.jsonl").write_text("\n".join(map(json.dumps, candidates)))
        (log.folder / "problem.json").write_text(json.dumps(log.problem))
        files = [log.folder / "in.jsonl", "--problem", log.folder / "problem.json"]
        return ["run", *files, "--scorer", ref(scorer), *options]

    return words
