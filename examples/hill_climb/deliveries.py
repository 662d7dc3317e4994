"""Plan a van's round trip: few kilometres, and little waiting for the urgent parcels."""

import itertools
import math
import random

import unseat
from unseat.proposers import hill_climb


def trip(route, problem):
    stops = [problem["stops"][stop] for stop in [0, *route, 0]]
    driven = list(itertools.accumulate(itertools.starmap(math.dist, itertools.pairwise(stops))))
    reached = dict(zip(route, driven, strict=False))
    waiting = sum(reached[stop] for stop in problem["urgent"]) / len(problem["urgent"])
    metrics = {"kilometres": round(driven[-1], 2), "waiting": round(waiting, 2)}
    if reached[problem["frozen"]] > problem["thaws_after"]:
        reason = f"the ice cream thaws: it rides for {reached[problem['frozen']]:.0f} km"
        return unseat.Score(-driven[-1], feasible=False, metrics=metrics, reason=reason)
    return unseat.Score(-driven[-1], metrics=metrics)


def reversals(route):
    """Every route that drives one stretch of this one backwards."""
    for start, end in itertools.combinations(range(len(route)), 2):
        yield route[:start] + route[start : end + 1][::-1] + route[end + 1 :]


def make_problem(stops=16):
    rng = random.Random(8)
    places = [[rng.randrange(40), rng.randrange(40)] for _ in range(stops + 1)]
    return {"stops": places, "urgent": [5, 9, 14], "frozen": 3, "thaws_after": 150}


if __name__ == "__main__":
    with unseat.connect(workers=2) as client:
        study = client.study(
            "deliveries",
            scorer=trip,
            problem=make_problem(),
            baseline=list(range(1, 17)),
            objective="kilometres=-1,waiting=-0.5",
        )
        result = study.optimize(hill_climb(reversals, keep=3), patience=3)
        route, score = result.incumbent
        print(result.reason, result.counts.describe())
        print(f"best: {route}, {score.metrics['kilometres']} km")
        print("report:", unseat.write_report(study, "deliveries.html"))
