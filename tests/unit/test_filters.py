"""The column arrays against the plainest reading of a filter."""

import operator
from unicodedata import normalize

from hypothesis import given, settings
from hypothesis import strategies as st

from lookalike.v1.metadata_pb2 import Condition
from lookalike_services.core.metadata import scalar_of, value_of
from lookalike_services.retriever.metadata_table import MOST_COLUMNS, MetadataTable

BOUNDS = {
    "above": operator.gt,
    "at_least": operator.ge,
    "below": operator.lt,
    "at_most": operator.le,
}

keys = st.sampled_from("ab")
texts = st.text("a/0.é", max_size=3) | st.sampled_from(["1", "-2.0", "01", "True", "e\u0301"])
numbers = st.integers(-2, 2).map(float)
scalars = texts | numbers | st.booleans()


def ranges(bounds):
    return st.dictionaries(st.sampled_from(sorted(BOUNDS)), bounds.map(value_of), min_size=1)


tests = st.one_of(
    st.lists(scalars.map(value_of), max_size=3).map(lambda values: {"any_of": {"values": values}}),
    (ranges(texts) | ranges(numbers)).map(lambda bounds: {"range": bounds}),
    texts.map(lambda path: {"under": path}),
)
conditions = st.builds(
    lambda k, n, test: Condition(key=k, negate=n, **test), keys, st.booleans(), tests
)
writes = st.lists(st.tuples(st.integers(0, 7), st.dictionaries(keys, scalars)), max_size=12)


SPELT = {"0": 0.0, "0.0": 0.0, "1": 1.0, "-2.0": -2.0, "True": True}


def compares(value, test, operand):
    if isinstance(value, str) and isinstance(operand, str):
        return test(normalize("NFC", value), normalize("NFC", operand))
    value, operand = (SPELT.get(each, each) for each in (value, operand))
    return type(value) is type(operand) and test(value, operand)


def holds(condition, value):
    if condition.HasField("under"):
        path = condition.under.rstrip("/")
        return isinstance(value, str) and (
            not path or compares(f"{value}/", str.startswith, f"{path}/")
        )
    if condition.HasField("range"):
        return not isinstance(value, bool) and all(
            compares(value, BOUNDS[end.name], scalar_of(bound))
            for end, bound in condition.range.ListFields()
        )
    return any(compares(value, operator.eq, scalar_of(each)) for each in condition.any_of.values)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(writes, st.lists(conditions, max_size=2)), max_size=3))
def test_a_filter_selects_what_it_says_between_writes(steps):
    table, rows = MetadataTable(), []
    for changes, where in steps:
        for row, metadata in changes:
            rows += [{}] * (row + 1 - len(rows))
            rows[row] = metadata
            table.set(row, metadata)
        expected = [all(holds(c, row.get(c.key)) != c.negate for c in where) for row in rows]
        assert table.select(where).tolist() == expected


def test_a_column_is_right_after_it_was_dropped_for_others_or_for_its_size():
    table = MetadataTable()
    named = [Condition(key="name", any_of={"values": [value_of("last")]})]
    for change in range(100):
        table.set(0, {"name": str(change)})
        assert not table.select(named).any()
    for other in range(MOST_COLUMNS):
        table.column(str(other))
    table.set(0, {"name": "last"})
    assert table.select(named).all()
