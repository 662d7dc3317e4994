"""How many wrong rewrites the search refutes, and how many right ones.

python -m benchmarks.rewrites.run [tuned | held-out | propose] [SUITE...]

Wrong rewrites are random mutants of TPC-H, TPC-DS and help desk queries. Every mutant counts as
really different unless `SAME_AFTER_ALL` gives a reason why it is not. The search was tuned
on the first set. The held-out set has other kinds of change too, and shares no mutant with it.
"""

import difflib
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import psycopg

from benchmarks.index_advice import tpch
from benchmarks.rewrites import application
from benchmarks.rewrites.equivalents import equivalent
from benchmarks.rewrites.held_out import held_out_changes
from benchmarks.rewrites.labels import SAME_AFTER_ALL
from benchmarks.rewrites.mutants import first_changes, mutants
from benchmarks.rewrites.replay import shows_difference
from benchmarks.rig import Fleet, PostgresServer, RedisServer, hardware
from unseat.core.encoding import key_of
from unseat.sql import compare_rewrites
from unseat.sql.rewrites.original import Original
from unseat.sql.rewrites.output import print_rewrites
from unseat.sql.rewrites.present_rows import compare_rows
from unseat.sql.rewrites.problem import RewriteProblem
from unseat.sql.rewrites.scorer import pin
from unseat.sql.rewrites.search.search import search
from unseat.sql.rewrites.syntax import sql_of
from unseat.sql.target.session import OutOfTime, Rejected, transaction
from unseat.sql.workload.statements import only_select, parse_one

SCALE = 0.01
MUTANTS_OF_EACH = {"tpch": 3, "tpcds": 1, "application": 2}
#: Without indexes, some queries and many mutants run for minutes on the present rows.
PRESENT_SECONDS = 2


def load(server, suite, folder):
    """The URL, and each query by name with a right rewrite or None."""
    url = server.create_database()
    if suite == "application":
        with psycopg.connect(url, autocommit=True) as connection:
            for step in (application.SCHEMA, application.ROWS.format(tickets=2000), "ANALYZE"):
                connection.execute(step)
        return url, {f"a{n:02}": pair for n, pair in enumerate(application.PAIRS, 1)}
    tpch.SCALE = SCALE
    queries = {path.stem: only_select(path.read_text()) for path in tpch.load(url, folder, suite)}
    step = 1 if suite == "tpch" else 4
    with_right = list(queries)[::step]
    return url, {n: (q, equivalent(q) if n in with_right else None) for n, q in queries.items()}


def chosen_mutants(original, suite, is_held_out):
    count = MUTANTS_OF_EACH[suite]
    tuned = list(islice(valid_mutants(original, first_changes, 0), count))
    if not is_held_out:
        return tuned
    # One kind is as likely as another, however many places it fits.
    others = valid_mutants(original, held_out_changes, 1, by_kind=True)
    return list(islice((mutant for mutant in others if mutant not in tuned), count))


def valid_mutants(original, kinds, seed, by_kind=False):
    """A mutant that does not plan, or has other column types, would be too easy."""
    changes, rng = list(mutants(original, kinds)), random.Random(f"{seed} {original}")
    rng.shuffle(changes)
    if by_kind:
        places = Counter(kind for kind, _ in changes)
        changes.sort(key=lambda change: rng.expovariate(1) * places[change[0]])
    for kind, make in changes:
        try:
            with transaction("main", 60) as session:
                before, after = ([t for _, t in session.columns(q)] for q in (original, make()))
        except Rejected:
            continue
        if before == after:
            yield kind, make()


def difference(original, rewrite):
    before, after = sql_of(parse_one(original)).split(), rewrite.split()
    steps = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return "; ".join(
        f"{' '.join(before[max(0, a - 6) : b + 3])} -> {' '.join(after[c:d])}"
        for step, a, b, c, d in steps
        if step != "equal"
    )


def differs_today(original, rewrite):
    """None if a query takes too long to tell."""
    problem = RewriteProblem(query=original, statement_timeout=PRESENT_SECONDS)
    try:
        pinned = pin(problem)
        with transaction("main", 60) as session, session.within(PRESENT_SECONDS):
            known = Original(session, problem, pinned)
            return compare_rows(session, known, [rewrite], [[]]).verdict == "different"
    except (OutOfTime, psycopg.errors.QueryCanceled):
        return None
    except Rejected:
        return True


def timed_search(original, rewrite, seconds):
    with transaction("main", 60) as session:
        columns = session.columns(original)
        began = time.perf_counter()
        finding = search(session, original, rewrite, columns)
    seconds.append(time.perf_counter() - began)
    return finding


def measure(url, suite, queries, is_held_out, seconds):
    os.environ["UNSEAT_TARGET_MAIN"] = url
    counts = Counter()
    for name, (original, right) in queries.items():
        original = only_select(original)
        if right and not is_held_out:
            counts["right"] += 1
            finding = timed_search(original, right, seconds["right"])
            if finding.counterexample or finding.doubt:
                counts["right refuted"] += 1
                print(f"  a right rewrite of {suite} {name} was refuted, or left in doubt")
        for kind, wrong in chosen_mutants(original, suite, is_held_out):
            label = f"{suite} {name} {key_of(wrong)[:6]}"
            finding = timed_search(original, wrong, seconds["wrong"])
            example = finding.counterexample
            counts["mutants"] += 1
            if label in SAME_AFTER_ALL:
                counts["right refuted"] += bool(example)
                continue
            today = differs_today(original, wrong)
            counts.update(wrong=1, refuted=bool(example), today=bool(today), slow=today is None)
            if not example:
                counts["in doubt"] += bool(finding.doubt)
                outcome = "inconclusive" if finding.doubt else "not refuted"
                print(f"  {outcome}: {label} ({kind}): {difference(original, wrong)}", flush=True)
            elif shows_difference(url, example["tables"], original, wrong):
                counts["replayed"] += 1
            else:
                print(f"  not shown by real tables: {label} ({kind})", flush=True)
    return counts


def time_proposals(server):
    """`--propose` on an OR across a join, among 50,000 tickets."""
    url = server.create_database()
    with psycopg.connect(url, autocommit=True) as connection:
        for step in (application.SCHEMA, application.ROWS.format(tickets=50_000), "ANALYZE"):
            connection.execute(step)
    with (
        RedisServer() as redis,
        Fleet(server.create_database(), redis.url) as fleet,
        fleet.connect(workers=1, targets={"main": url}) as client,
    ):
        found = compare_rewrites(client, application.OR_ACROSS_A_JOIN, propose=True, measure="time")
        print_rewrites(found, "tickets.sql")


def main(what="tuned", *suites):
    if what == "propose":
        with PostgresServer() as server:
            return time_proposals(server)
    total, seconds = Counter(), {"wrong": [], "right": []}
    with PostgresServer() as server, tempfile.TemporaryDirectory() as folder:
        for suite in suites or MUTANTS_OF_EACH:
            url, queries = load(server, suite, Path(folder, suite))
            counts = measure(url, suite, queries, what == "held-out", seconds)
            print(f"{suite}: {dict(counts)}", flush=True)
            total.update(counts)
    wrong, medians = total["wrong"], {k: statistics.median(v or [0]) for k, v in seconds.items()}
    overall = statistics.median(seconds["wrong"] + seconds["right"])
    print(
        f"{total['mutants']} mutants, of which {wrong} really differ\n"
        f"refuted by the search: {total['refuted']} ({total['refuted'] / wrong:.1%}); "
        f"{total['replayed']} of those counterexamples show in real tables too\n"
        f"not refuted, but inconclusive: {total['in doubt']}\n"
        f"caught by the present rows: {total['today']} of the {wrong - total['slow']} that ran in "
        f"{PRESENT_SECONDS} s ({total['today'] / (wrong - total['slow']):.1%})\n"
        f"right rewrites refuted: {total['right refuted']} of {total['right']}\n"
        f"median search: {overall:.2f} s ({medians['wrong']:.2f} s for a mutant, "
        f"{medians['right']:.2f} s for a right rewrite) on {hardware()}"
    )
    return int(total["refuted"] < 0.95 * wrong or total["right refuted"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
