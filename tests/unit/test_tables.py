import pytest

from lookalike import MetadataFile
from lookalike.metadata.cells import Ambiguous, parse_cell, parse_column
from tests.refusals import refused


def column(cells, decimal_comma=None, day_first=None):
    values = parse_column(dict(enumerate(cells)), decimal_comma, day_first)
    return [values.get(line) for line in range(len(cells))]


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", name="rows.csv", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return [(row.name, row.values) for row in MetadataFile(tmp_path / name, **options).read()]

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.50", "-3", "1e+3"], [12.5, -3, 1000]),
        (["1.250,75", "9,5"], [1250.75, 9.5]),
        (["$1,250.75", "($3.00)"], [1250.75, -3]),
        (["1\u00a0250,75 €"], [1250.75]),
        (["5", "n/a", "#DIV/0!"], [5, None, None]),
        (["TRUE", "false"], [True, False]),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/2024 1:05 PM"], ["2024-01-31T13:05:00"]),
        (["01.02.2024", "2024/02/03"], ["2024-02-01", "2024-02-03"]),
        (["31 Jan 2024", "March 4, 2019", "4-Mar-19"], ["2024-01-31", "2019-03-04", "2019-03-04"]),
    ],
)
def test_a_column_gets_the_type_that_fits_all_its_cells(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cells", [["00123", "124"], ["1234567890123456789"], ["$5", "€5"], ["NA", "NO"], ["12E3"]]
)
def test_codes_and_mixed_columns_stay_text(cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cell", "choice", "value"),
    [("1,234", {"decimal_comma": True}, 1.234), ("01/02/2024", {"day_first": True}, "2024-02-01")],
)
def test_a_doubtful_column_is_never_guessed(cell, choice, value):
    with pytest.raises(Ambiguous):
        column([cell])
    assert column([cell], **choice) == [value]


def test_a_typed_value_is_a_number_only_if_it_plainly_is():
    assert [*map(parse_cell, ["7", "007", "1,5", "True", "1.2.3"])] == [
        7,
        "007",
        "1,5",
        True,
        "1.2.3",
    ]


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "file,price\né.jpg,9.5\n",
        "sep=;\r\nFile Name;price\r\né.jpg;9,5\r\n;\r\n",
        'Stock list\t\r\rpath\tprice\t\r"é.jpg"\t 9.5\t\r',
        '{"file": "é.jpg", "price": 9.5}\n\n',
        '{"id": "é.jpg", "metadata": {"price": 9.5}}',
    ],
)
def test_one_table_however_it_is_saved(read, text, saved_as):
    assert read(text, saved_as) == [("é.jpg", {"price": 9.5})]


def test_file_names_beat_a_product_id(read):
    assert read("id,photo\n7,a.jpg\n", text_columns=["id"]) == [("a.jpg", {"id": "7"})]


def test_nan_in_json_is_no_value(read):
    assert read('{"id": "a", "price": NaN}') == [("a", {"price": None})]


def test_another_encoding_must_be_named(read):
    with refused("INVALID_METADATA", "--encoding"):
        read("id\né.jpg", "cp1252")
    assert read("id\né.jpg", "cp1252", encoding="cp1252") == [("é.jpg", {})]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "", "no column names the images"),
        ("a.csv", "id,n,n\na,1,2", "two columns are named 'n'"),
        ("a.csv", "id,n\na,1,5", "line 2: it has more cells"),
        ("a.csv", 'id,n\na,"open\nb,2', "quote"),
        ("a.csv", "id;n\na;1.234", "line 2: n '1.234' may be"),
        ("a.json", '[{"id": "a"}]', "line 1: each line must hold one JSON object"),
        ("a.jsonl", '{"id": "a", "tags": []}', "line 1: metadata key 'tags'"),
    ],
)
def test_a_refusal_names_its_cause(read, name, text, words):
    with refused("INVALID_METADATA", words):
        read(text, name=name)
