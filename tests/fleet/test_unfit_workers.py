"""A worker that cannot measure mends itself or hands its work back, and says why."""

import resource
import signal
import socket

import psutil
import pytest

import unseat
from support import scripted
from support.servers import wait_until
from support.watching import ref

LEAKY = """
import os, resource, sqlite3
kept = []
def descriptors(candidate, problem):
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
    kept.extend(os.open(os.devnull, os.O_RDONLY) for _ in range(2 if candidate >= 0 else 200))
    return candidate
def hidden(candidate, problem):
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
    kept.extend(sqlite3.connect(__file__ + ".db") for _ in range(2 if candidate >= 0 else 200))
    return candidate
def disk(candidate, problem):
    if "FULL_HERE" in os.environ or candidate < 0:
        raise OSError(28, "No space left on device")
    return candidate
def memory(candidate, problem):
    resource.setrlimit(resource.RLIMIT_AS, (600_000_000, 600_000_000))
    kept.append(bytes(10_000_000 if candidate >= 0 else 900_000_000))
    return candidate
"""
HANGS_ONCE = """
import os, time, pathlib
marker = pathlib.Path(__file__).with_name("hang")
if os.path.exists(marker):
    marker.unlink()
    time.sleep(300)
def score(candidate, problem):
    return candidate
"""
PICKY = """
import os, unseat
def reach(problem):
    if "BROKEN_HERE" in os.environ:
        raise ConnectionError("no route from this host")
@unseat.scorer(fingerprint=reach)
def score(candidate, problem):
    return candidate
"""


def write(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    return folder / f"{name}.py"


@pytest.mark.parametrize(
    ("leak", "error"),
    [("descriptors", "OSError"), ("hidden", "sqlite3."), ("memory", "MemoryError")],
)
def test_a_process_that_leaks_is_replaced(client, tmp_path, name, leak, error):
    study = client.study(name, f"{write(tmp_path, 'leaky', LEAKY)}:{leak}", max_concurrency=1)
    result = study.submit([*range(130), -1]).wait()
    assert (result.counts.measured, result.incumbent[0]) == (130, 129)
    (greedy,) = result.failures()  # too much even for a new process
    assert (greedy.candidate, greedy.status) == (-1, "error")
    assert greedy.reason.startswith(error)
    assert greedy.reason.endswith("(tried 3 times)")


def test_a_process_that_hangs_in_its_import_is_given_up_and_tried_again(own_fleet, log, caplog):
    reference = f"{write(log.folder, 'hangs', HANGS_ONCE)}:score"
    worker = own_fleet.worker(
        "--scorer", reference, "--concurrency", 1, env={"UNSEAT_LOAD_SECONDS": "4"}
    )
    with own_fleet.connect() as client:
        study = client.study("hung import", reference)
        (log.folder / "hang").touch()
        kill_scorers_of(worker)
        round = study.submit([1, 2])
        assert round.wait(60).incumbent[0] == 2
    for place in (worker.log.read_text(), caplog.text):
        assert "took over 4 s" in place


def kill_scorers_of(worker):
    for reaper in psutil.Process(worker.pid).children():
        for scorer in reaper.children():
            scorer.kill()
        wait_until(lambda reaper=reaper: reaper.status() == psutil.STATUS_ZOMBIE)


def test_a_worker_that_cannot_write_its_journal_hands_back_and_recovers(own_fleet, log, caplog):
    worker = own_fleet.worker("--scorer", ref("echo"), "--concurrency", 1)
    processes = [worker.pid, *(p.pid for p in psutil.Process(worker.pid).children(recursive=True))]
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    for pid in processes:  # writes then fail as on a full disk, which only root could make
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (20_000, unlimited[1]))
    candidates = ["x" * 30_000, "y" * 30_000]
    with own_fleet.connect() as client:
        round = client.study("full disk", scripted.echo).submit(candidates)

        def make_room(progress):
            if "handed its work back" in caplog.text:
                assert progress.counts.failed == 0
                resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, unlimited)

        assert round.wait(60, make_room).counts.measured == 2
    assert socket.gethostname() in caplog.text
    for place in (worker.log.read_text(), caplog.text):
        assert "cannot write to the temporary folder" in place


def test_a_disk_with_too_little_room_for_the_scorer_blames_no_candidate(own_fleet, log):
    reference = f"{write(log.folder, 'leaky', LEAKY)}:disk"
    full = own_fleet.worker("--scorer", reference, env={"FULL_HERE": "1"})
    healthy = own_fleet.worker("--scorer", reference, "--concurrency", 1)
    healthy.send_signal(signal.SIGSTOP)  # alive as far as the store knows, but busy
    with own_fleet.connect() as client:
        round = client.study("little room", reference).submit(range(4))
        wait_until(lambda: "a disk is full" in full.log.read_text())
        healthy.send_signal(signal.SIGCONT)
        assert round.wait(60).counts.measured == 4


def test_one_worker_s_fault_aborts_no_round_that_another_can_finish(own_fleet, log):
    reference = f"{write(log.folder, 'picky', PICKY)}:score"
    broken = own_fleet.worker("--scorer", reference, env={"BROKEN_HERE": "1"})
    with own_fleet.connect() as client:
        study = client.study("declined", reference)
        with pytest.raises(unseat.UnseatError, match="no route from this host"):
            study.submit([1]).wait(60)
        own_fleet.worker("--scorer", reference)
        for number in range(2, 60):  # until the broken one has been the first to hear of a round
            assert study.submit([number]).wait(60).incumbent[0] == number
            study.submit([number]).wait(60)  # one message, or the two could keep taking turns
            if broken.log.read_text().count("is declined") > 1:
                break
    assert broken.log.read_text().count("is declined") > 1


@pytest.mark.parametrize("scorer", ["bulky", "bulky_together"])
def test_large_scores_are_written_a_few_at_a_time(fleet, client, name, scorer):
    fleet.sql(
        """
        CREATE TABLE IF NOT EXISTS public.writes (bytes bigint);
        TRUNCATE public.writes;
        CREATE OR REPLACE FUNCTION public.note_write() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN INSERT INTO public.writes SELECT sum(length(detail)) FROM added; RETURN NULL; END $$;
        CREATE OR REPLACE TRIGGER note AFTER INSERT ON scores REFERENCING NEW TABLE AS added
        FOR EACH STATEMENT EXECUTE FUNCTION public.note_write()
        """
    )
    study = client.study(name, getattr(scripted, scorer), max_concurrency=1)
    result = study.submit(range(10)).wait()
    assert (result.counts.measured, result.incumbent[0]) == (10, 9)
    ((total, largest),) = fleet.sql("SELECT sum(bytes), max(bytes) FROM public.writes")
    assert largest < 20_000_000 < 39_000_000 < total


def test_a_try_that_stored_new_memos_is_free(client, log, name):
    result = client.study(name, scripted.inches_on, log.problem).submit([8, -1]).wait()
    assert result.incumbent == (8, unseat.Score(8))
    assert [failure.reason for failure in result.failures()] == ["not yet (tried 5 times)"]
