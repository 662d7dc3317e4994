"""Find the embedding that is close to a query and unlike anything already in the catalogue."""

import numpy as np

import unseat

DIMENSIONS = 128


def cosines(rows, columns):
    """Every row against every column. A vector of zeros has no direction, and gives NaN."""
    rows, columns = np.asarray(rows, dtype=float), np.asarray(columns, dtype=float)
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=1))
    with np.errstate(invalid="ignore"):
        return rows @ columns.T / lengths


@unseat.scorer(batch=True)
def relevance(candidates, problem):
    closeness = cosines(candidates, [problem["query"]])[:, 0]
    return [{"score": None if np.isnan(cosine) else cosine} for cosine in closeness]


@unseat.scorer(batch=True)
def novelty(candidates, problem):
    return [
        {"valid": False}
        if np.isnan(row).any()
        else {"score": 1 - row.max(), "data": {"nearest": row.argmax()}}
        for row in cosines(candidates, problem["catalogue"])
    ]


fresh_match = unseat.combine({"relevance": relevance, "novelty": novelty}, {"novelty": 0.5})


def make_data():
    rng = np.random.default_rng(7)
    query = rng.normal(size=DIMENSIONS)
    catalogue = query + rng.normal(size=(20, DIMENSIONS))
    candidates = query + rng.normal(size=(1000, DIMENSIONS))
    candidates[0] = 0
    return candidates, {"query": query, "catalogue": catalogue}


if __name__ == "__main__":
    candidates, problem = make_data()
    with unseat.connect(workers=2) as client:
        study = client.study("embeddings", scorer=fresh_match, problem=problem)
        result = study.submit(candidates).wait()
        _, best = result.incumbent
        print(f"best: {best.value:.4f}")
        print(f"relevance {best.metrics['relevance']:.4f}, novelty {best.metrics['novelty']:.4f}")
        print(f"{result.counts.measured} measured, {result.counts.infeasible} infeasible")
