def in_random_order(counts, chance):
    """Each call as often as its count says."""
    calls = [call for call, count in counts for _ in range(count)]
    chance.shuffle(calls)
    return calls
