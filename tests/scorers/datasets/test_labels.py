"""Labels stay apart, several may be right, and numbers are read as models write them."""

import json
import re
import string
from collections import Counter

import pytest
from hypothesis import given, settings, strategies as st

from unseat import InputError
from unseat.scorers import contains, dataset, exact_match, json_field, numeric, regex, token_f1
from unseat.scorers.datasets.matching.labels import LabelSet, spelling

APART = [
    ["<=50K", ">50K", "50K"],
    ["C", "C++", "C#"],
    ["O-", "O+", "O", "A-", "A+", "AB-", "AB+", "AB", "A"],
    ["< 5", "> 5", "5", "5+", "≥5"],
    ["1-2", "12", "1.2", "1:2", "1,2"],
    ["1.5kg", "15kg", "-15kg"],
    ["阳性", "阴性"],
]


@pytest.mark.parametrize("labels", APART, ids=" ".join)
def test_symbols_that_carry_meaning_are_kept_even_with_no_data_set(labels):
    for label in labels:
        for output in labels:
            for written in (output, f"**{output}**.", f" {output.lower()}\n"):
                assert exact_match(written, label) == (output == label), (written, label)


distinct_labels = st.lists(
    st.text("aAb +-#.<=1 0,the/'[\"é是", min_size=1, max_size=6) | st.text(min_size=1, max_size=4),
    min_size=2,
    max_size=6,
    unique_by=spelling,
)


@settings(max_examples=200)
@given(distinct_labels)
def test_a_wrong_label_never_scores_1_and_the_right_one_always_does(labels):
    known = LabelSet(labels)
    for label in labels:
        for output in labels:
            grades = [m(output, label, labels=known) for m in (exact_match, contains, token_f1)]
            grades.append(regex(output, label, pattern="(?s).*", labels=known))
            grades.append(json_field({"a": output}, {"a": label}, path="a", labels=known))
            assert [grade == 1 for grade in grades] == [output == label] * 5


def squad_words(text):
    """The official script's steps, in its order."""
    bare = "".join(c for c in text.lower() if c not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


prose = st.lists(
    st.tuples(
        st.sampled_from(["", "", '"', "("]),
        st.sampled_from(
            "The a an Broncos U.S. well-known O'Neil 1990 1,000 50% $5 AT&T café and/or".split()  # noqa: SIM905
        ),
        st.sampled_from(["", "", ",", ".", ")", '"', "?", ";"]),
    ).map("".join),
    min_size=1,
    max_size=4,
).map(" ".join)


@given(prose, prose.filter(squad_words))
def test_prose_is_graded_as_squad_grades_it(output, label):
    given, wanted = squad_words(output), squad_words(label)
    shared = (Counter(given) & Counter(wanted)).total()
    assert exact_match(output, label) == (given == wanted)
    assert token_f1(output, label) == 2 * shared / (len(given) + len(wanted))


@pytest.mark.parametrize(
    ("metric", "output", "label", "labels", "value"),
    [
        (exact_match, "US.", "US", ["US", "us"], 1),
        (exact_match, "US.", "us", ["US", "us"], 0),
        (exact_match, "Us", "US", ["US", "us"], 0),
        (exact_match, "vitamin a", "Vitamin", ["Vitamin", "Vitamin A"], 0),
        (exact_match, "€5", "$5", ["$5", "€5"], 0),
        (contains, "It is not spam.", "spam", ["spam", "not spam"], 0),
        (contains, "It is spam.", "spam", ["spam", "not spam"], 1),
        (contains, "I would use C++.", "C", [], 0),
        (contains, "I would use C++.", "C++", [], 1),
        (contains, "Income: >50K", "<=50K", [], 0),
        *((exact_match, written, "A", [], 1) for written in ["A.", "(A)", "**A**", "a)"]),
        (contains, "It is a cat, so B.", "A", [], 0),
        (contains, "A good guess is B", "A", [], 0),
        (contains, "A is right", "A", [], 1),
        (contains, "I think (C).", "I", [], 0),
        (exact_match, "A, B", "B", [], 0),
        (exact_match, "B", "A, B", [], 0),
        (contains, "A, B or C", "B", "ABC", 0),
        (contains, "A) red\nB) blue", "A", "ABC", 0),
        (contains, "The answer is A or B", "A", "ABC", 0),
        (contains, "Not A. The answer is B.", "A", "ABC", 0),
        (contains, "Not A. The answer is B.", "B", "ABC", 1),
        (contains, "B. Vitamin C", "B", "ABC", 1),
        (contains, "B. Vitamin C", "C", "ABC", 0),
        (contains, "Answer: A because it is", "A", "ABC", 1),
        *(
            (contains, f"A is too low, and C too high.\n{ending}", letter, "ABC", letter == "B")
            for ending in ["ANSWER: $B$", r"\boxed{\text{B}}", "**Answer**: [B]", "**B**"]
            for letter in "AB"
        ),
        (contains, "ANSWER: $A$ or $B$", "A", "ABC", 0),
        (contains, "It is not spam.", "spam", ["spam", "not_spam"], 0),
        (contains, "It costs $$$", "$$", [], 0),
        (contains, "答案是B。", "B", [], 1),
        (exact_match, "东京。", "东京", [], 1),
        (contains, "答案是东京。", "东京", [], 1),
        (contains, "答案は東京です", "京都", [], 0),
        (contains, "这不是", "是", ["是", "不是"], 0),
        (contains, "เมืองหลวงคือกรุงเทพ", "กรุงเทพ", [], 1),
        (token_f1, "北京大学", "北京", [], 2 / 3),
        (exact_match, "\N{LEFT DOUBLE QUOTATION MARK}Cafe\u0301\u201d", "Café", [], 1),
    ],
)
def test_an_output_among_the_labels_of_a_data_set(metric, output, label, labels, value):
    assert metric(output, label, labels=labels) == value


@pytest.mark.parametrize(
    "label",
    [
        ["Oslo", "Christiania"],
        {"text": ["Oslo", "Christiania"], "answer_start": [3, 40]},
        [{"text": "Oslo", "answer_start": 3}, {"text": "Christiania", "answer_start": 40}],
        '["Oslo", "Christiania"]',
        "['Oslo', 'Christiania']",
        "['Oslo' 'Christiania']",
    ],
    ids=str,
)
@pytest.mark.parametrize("metric", [exact_match, contains, token_f1])
def test_any_of_several_answers_is_right(metric, label):
    assert [metric(city, label) for city in ("oslo", "Christiania.", "Bergen")] == [1, 1, 0]


def test_an_output_that_is_a_list_is_compared_with_the_whole_list():
    assert exact_match('["x","y"]', ["x", "y"]) == exact_match(["x", "y"], ["x", "y"]) == 1
    assert exact_match('["x"]', ["x", "y"]) == 0
    assert numeric("so 3", [2, 3]) == 1


@pytest.mark.parametrize(
    ("output", "right", "wrong"),
    [
        ("\N{EN DASH}7", -7, 7),
        ("答案是-7", -7, 7),
        ("答案是负7", -7, 7),
        ("\uff0d\uff17", -7, 7),
        ("pages 3\N{EN DASH}7", 7, -7),
        (r"\frac{1}{4}", 0.25, r"\frac{3}{4}"),
        (r"$-\dfrac{3}{4}$", -0.75, 4),
        (r"\frac{-3}{4}", "-3/4", 0.75),
        (r"\frac12", 0.5, 12),
        (r"2\frac{1}{2}", 2.5, 10.5),
        ("2 1/2", 2.5, 0.5),
        ("2½", 2.5, 2),
        (r"\boxed{1{,}250}, as step 3 shows", 1250, 3),
        (r"3 \times 10^{-4}", 0.0003, 4),
        ("3 \N{MULTIPLICATION SIGN} 10⁸", 3e8, 10),
        (r"90^\circ", 90, 0),
        ("25 cm²", 25, 2),
        ("3万", 30000, 3),
        ("٤٢", 42, 4),
        *((text, -7, 7) for text in ["x = - 7", "negative 7", "-**7**", "-₹7", r"\boxed{- 7}"]),
        ("- 7", 7, -7),
        ("1.5 million", 1_500_000, 1.5),
        ("1 000 000", 1_000_000, 0),
        ("3分之1", "1/3", 1),
        *((text, None, 2) for text in [r"\boxed{x+2}", "(1, 2)", "±2", r"\sqrt[3]{2}", "3**2"]),
        *(
            (text, None, 2)
            for text in [r"\sqrt{2}", r"2\pi", r"\frac{\pi}{2}", "3^2", "3,2", "2/0"]
        ),
        ("9" * 5000, None, 9),
        *((text, 1500, 1.5) for text in ["1.5k", "about $1.5K.", "1.5 Thousand"]),
        *((text, 2_000_000, 2) for text in ["$2m", "2M users", "2 millions", "2百万", "20 lakh"]),
        ("1/2 million", None, 6),
        *((text, 3, 2) for text in ["It is 3x faster.", "**3x** as far", "an area of 3m2"]),
        ("£3bn", 3e9, 3),
        ("2 hundred thousand", 200_000, 2),
        *((text, 5, 5000) for text in ["5m", "5km", "5 K", "5kg", "5MB", "5th", "5s", "5 m2"]),
        *((text, 44, 2) for text in ["44 g of CO2", "44 g of H2O", "#### 44\nAs step 2 shows."]),
        ("#### 2. Add\nSo it is 44", 44, 2),
        *((text, None, 3) for text in ["3x", "3xy", "3i", "y = 2x + 3", "n - 3", "x+3", "3θ"]),
        *((text, 3, 2) for text in ["x = 3", "2x = 6, so 3", "the tax - 3", "it's a 3"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_number_is_read_whole(output, right, wrong):
    assert right is None or numeric(output, right) == 1
    assert numeric(output, wrong) == 0


@pytest.fixture
def score(tmp_path, model):
    """Scores rows of (what the model says, the label)."""

    def score(rows, template="{said}", **keys):
        lines = [json.dumps({"said": said, "label": label}) for said, label in rows]
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))
        model.answer = lambda request: request.prompt
        problem = {"data": str(tmp_path / "rows.jsonl"), "label": "label", "model": "mock:tiny"}
        return dataset(template, problem | keys)

    return score


def test_a_data_set_keeps_its_labels_apart_and_says_so(score, caplog):
    rows = [("Polish", "polish"), ("Polish", "Polish"), ("oslo", ["Oslo", "Christiania"])]
    assert score(rows).value == 2 / 3
    assert "'Polish' and 'polish' count as different answers" in caplog.text


def test_precision_recall_and_f1_are_over_the_whole_set(score):
    rows = [("Spam.", "spam")] * 2 + [("ham", "spam"), ("unsure", "spam"), ("spam", "ham")]
    rows += [("ham", "ham")] * 5
    metrics = [{"metric": name, "positive": "spam"} for name in ("f1", "precision", "recall")]
    metrics += [{"metric": "f1", "name": a, "average": a} for a in ("macro", "micro", "weighted")]
    found = score(rows, metrics=metrics)
    assert (found.value, found.metrics["precision"], found.metrics["recall"]) == (4 / 7, 2 / 3, 0.5)
    assert found.metrics["macro"] == pytest.approx((4 / 7 + 5 / 6) / 2)
    assert found.metrics["weighted"] == pytest.approx(0.4 * 4 / 7 + 0.6 * 5 / 6)
    assert found.metrics["micro"] == 14 / 19
    with pytest.raises(InputError, match="no row has the label 'Spam'"):
        score(rows, metrics=[{"metric": "f1", "positive": "Spam"}])


def test_a_template_reaches_into_a_column(score, model):
    rows = [({"text": ["red", "blue"]}, "blue")]
    score(rows, "{said.text} {said.text.0} {Said.text[1]}")
    assert model.requests[0].prompt == '["red", "blue"] red blue'
    assert "{said.txt}, which row 1 lacks" in score(rows, "{said.txt}").reason
    assert "gives away the label" in score(rows, "{said} {label.text}").reason
