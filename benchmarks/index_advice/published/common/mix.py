import itertools

_turns = {}


def in_random_order(counts, chance):
    """Each call as often as its count says."""
    calls = [call for call, count in counts for _ in range(count)]
    chance.shuffle(calls)
    return calls


def draw_skewed(chance, most, power=2):
    return 1 + int(most * chance.random() ** power)


def draw_words(chance, known, count):
    return " ".join(chance.choices(known, k=count))


def in_turn(name, choices):
    """So that another seed changes the values and keeps the mix."""
    return choices[next(_turns.setdefault(name, itertools.count())) % len(choices)]
