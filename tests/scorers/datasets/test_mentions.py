"""To mention a label is not yet to choose it."""

import pytest
from hypothesis import given, settings, strategies as st

from unseat.scorers import contains
from unseat.scorers.datasets.matching.labels import LabelSet

MOODS = ["positive", "negative", "neutral"]


def accepted(output, labels):
    known = LabelSet(labels)
    return [label for label in dict.fromkeys(labels) if contains(output, label, labels=known)]


@pytest.mark.parametrize("repeats", [1, 2], ids=["answers", "classes"])
@pytest.mark.parametrize(
    ("output", "chosen"),
    [
        ("positive or negative", []),
        ("Either positive, or maybe negative.", []),
        ("It is positive, negative or neutral.", []),
        ("Neither positive nor negative: neutral.", ["neutral"]),
        ("Is it positive or negative? I would say negative.", ["negative"]),
        ("It isn't positive.", []),
        ("It is a negative review rather than a positive one.", ["negative"]),
        ("Positive, positive!", ["positive"]),
    ],
)
def test_a_label_that_is_listed_or_denied_is_not_chosen(output, chosen, repeats):
    assert accepted(output, MOODS * repeats) == chosen


@pytest.mark.parametrize(
    ("output", "chosen"),
    [
        ("positive, negative", []),
        ("It could be positive. It could be negative.", []),
        ("**Negative**. It has some positive words, though.", ["negative"]),
        ("Positive? It starts out neutral.\nAnswer: negative", ["negative"]),
        ("It is positive. There are no negative words.", ["positive"]),
        ("Sentiment: positive\n\nThe one negative point is small.", ["positive"]),
        ("The sentiment is **positive**, despite a negative remark.", ["positive"]),
        ("Some negative words appear.\n\n**Positive**", ["positive"]),
        ("Positive - despite negative remarks", ["positive"]),
        ("Positive: 40%\nNegative: 60%", []),
        ("positive\nnegative\nneutral", []),
        ("It starts out positive, but is negative overall.", []),
    ],
)
def test_of_classes_only_one_is_chosen(output, chosen):
    assert accepted(output, MOODS * 2) == chosen


@pytest.mark.parametrize(
    "output",
    ["The answer is yes. No rule forbids it.", "Why not? Yes.", "In short, yes, as no rule does."],
)
def test_a_word_of_another_clause_neither_denies_a_label_nor_rivals_it(output):
    assert accepted(output, ["yes", "no"] * 2) == ["yes"]


def test_other_rows_answers_may_stand_beside_the_right_one():
    assert contains("Paris, France", "Paris", labels=["Paris", "France"]) == 1
    assert contains("2 and 3 make 5", "5", labels=["2", "3", "5"] * 9) == 1
    both = ["Oslo", "Christiania"]
    assert contains("Oslo or Christiania", both, labels=[both, "Bergen"] * 9) == 1


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*MOODS, "not", "or", "so", ",", ".", "answer:"]), max_size=7))
def test_no_output_is_right_for_two_classes(said):
    assert len(accepted(" ".join(said), MOODS * 2)) <= 1
