"""The rule language: what it reads, what it refuses, and that printing loses nothing."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.learner.attributes.colours import BASIC, EVERYDAY, Basic, Everyday, Shade
from lookalike_services.learner.attributes.kinds import Mix, Named, Proportion, Resemblance, Shape
from lookalike_services.learner.attributes.measures import OF_PICTURE, OF_REGION
from lookalike_services.learner.rules.parser import parse_rules
from lookalike_services.learner.rules.writer import write_rules
from lookalike_services.learner.tree import decision_tree as tree
from lookalike_services.learner.tree.decision_tree import Branch, Leaf

SEEDED = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def tuples_of(items, most):
    return st.lists(items, min_size=1, max_size=most).map(tuple)


percents = st.integers(0, 100_000).map(lambda n: n / 1000)
colours = st.one_of(
    st.builds(Shade, st.tuples(*[st.integers(0, 255)] * 3)),
    st.builds(Basic, st.sampled_from(list(BASIC))),
    st.builds(Everyday, st.sampled_from(list(EVERYDAY))),
)
parts = st.one_of(
    st.builds(Proportion, colours, st.booleans()),
    st.builds(Named, st.sampled_from(list(OF_PICTURE)), st.booleans()),
    st.builds(Shape, st.sampled_from(list(OF_REGION)), colours),
)
mixes = st.builds(Mix, tuples_of(st.tuples(percents.map(lambda n: n - 50), parts), 3))
attributes = parts | mixes | st.just(Resemblance())
bounds = st.one_of(
    st.tuples(percents, st.just(math.inf)),
    st.tuples(st.just(-math.inf), percents),
    st.tuples(percents, percents).map(sorted),
)
binarized = st.builds(lambda a, b, no: tree.Test(a, *b, no), attributes, bounds, st.booleans())
trees = st.recursive(
    st.builds(Leaf, percents),
    lambda below: st.builds(Branch, tuples_of(tuples_of(binarized, 2), 2), below, below),
    max_leaves=6,
)


@SEEDED
@given(trees)
def test_printed_rules_read_back_as_the_same_tree(original):
    assert parse_rules(write_rules(original)) == original


@SEEDED
@given(trees, st.integers(0, 400), st.integers(0, 9), st.text(max_size=5))
def test_damaged_rules_are_read_or_refused_by_line(original, at, lost, junk):
    text = write_rules(original)
    at %= len(text)
    damaged = text[:at] + junk + text[at + lost :]
    try:
        read = parse_rules(damaged)
    except ServiceError as error:
        assert error.reason is Reason.INVALID_RULES
        assert 1 <= int(error.message.split()[1].rstrip(":")) <= len(damaged.splitlines()) + 1
    else:
        assert parse_rules(write_rules(read)) == read


@pytest.mark.parametrize(
    "text",
    [
        "at least 30% orange in the middle and some blue",
        "\ufeffAt least 30\u00a0% of Orange in the center\r\nand some blue.\r\n",
        "# sunsets\nif at least 30 percent orange in the middle and some blue then match\n"
        "otherwise no match",
    ],
)
def test_rules_read_as_people_type_them(text):
    orange = tree.Test(Proportion(Everyday("orange"), middle=True), low=30)
    blue = tree.Test(Proportion(Everyday("blue")), low=5)
    assert parse_rules(text) == Branch(((orange, blue),), Leaf(100), Leaf(0))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("some blue and\n\nat least 30% ornage", 3, "did you mean 'orange'"),
        ("at least 30 blue", 1, "expected '%'"),
        ("at least 30,5% blue", 1, "12.5"),
        ("at least 130% blue", 1, "from 0% to 100%"),
        ("between 40% and 20% red", 1, "lower end"),
        ("if some red:\n  match\n", 2, "'else'"),
        ("if some red:\n  no match (90%)\nelse: match", 2, "below 50%"),
        ("some red\nsome blue", 2, "'and', 'or'"),
        ("__import__('os').system('true')", 1, "an amount"),
        ("if some red: " * 500, 1, "questions deep"),
        (" or ".join(["some red"] * 300), 1, "at most 255 tests"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_its_line_and_cause(text, line, cause):
    with pytest.raises(ServiceError, match=f"^line {line}: ") as caught:
        parse_rules(text)
    assert cause in caught.value.message
