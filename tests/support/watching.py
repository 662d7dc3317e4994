"""Observing the scripted scorers, and checking a round's verdict."""

import json
from collections import Counter

import psutil

import unseat
from support import scripted
from support.servers import wait_until

_AUDIT = """
    CREATE TABLE IF NOT EXISTS public.decisions (study text, round int, at serial);
    CREATE OR REPLACE FUNCTION public.note_decision() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO public.decisions SELECT name, NEW.number FROM unseat.studies
        WHERE id = NEW.study_id;
        RETURN NULL;
    END $$;
    CREATE OR REPLACE TRIGGER audit AFTER UPDATE ON unseat.rounds FOR EACH ROW
    WHEN (NEW.state = 'decided') EXECUTE FUNCTION public.note_decision()
"""


def ref(name):
    return f"{scripted.__file__}:{name}"


def numbered(count, start=0, **fields):
    """Distinct candidates whose values are shuffled, with ties and infeasible ones among them."""
    return [
        {"id": n, "value": n * 37 % 23, "ok": n % 5 != 3, **fields}
        for n in range(start, start + count)
    ]


class Log:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "calls.jsonl"
        self.path.touch()
        self.problem = {"log": str(self.path)}

    def lines(self):
        return [json.loads(line) for line in self.path.read_text().split("\n")[:-1]]

    def events(self, kind):
        return [subject for event, subject, *_ in self.lines() if event == kind]

    def starts(self):
        return Counter(candidate["id"] for candidate in self.events("start"))

    def pid_running(self, id, attempt=1):
        wait_until(lambda: self.starts()[id] >= attempt, what=f"attempt {attempt} at {id}")
        pids = [pid for e, subject, pid, _ in self.lines() if e == "start" and subject["id"] == id]
        return pids[attempt - 1]

    def open_gate(self, name="gate"):
        (self.folder / name).touch()

    def most_at_once(self):
        running = most = 0
        for event, *_ in sorted(self.lines(), key=lambda line: line[3]):
            running += {"start": 1, "end": -1}.get(event, 0)
            most = max(most, running)
        return most


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def audit_decisions(fleet):
    """Have the store note every write to a decided round."""
    fleet.connect(workers=0).close()
    fleet.sql(_AUDIT)


def assert_sound(fleet, result, candidates, *, failed=(), incumbent=None):
    """The verdict is `best_of` over the true scores, and the round was reduced once."""
    scored = [(c, scripted.expected(c)) for c in candidates if c["id"] not in failed]
    assert list(result.scored()) == scored
    assert [failure.candidate["id"] for failure in result.failures()] == list(failed)
    assert result.incumbent == unseat.best_of(scored, incumbent=incumbent)
    assert result.counts.done == result.counts.submitted == len(candidates)
    query = "SELECT count(*) FROM public.decisions WHERE study = %s AND round = %s"
    assert fleet.sql(query, result.study, result.round) == [(1,)]
    assert fleet.sql("SELECT key FROM scores GROUP BY context_id, key HAVING count(key) > 1") == []
