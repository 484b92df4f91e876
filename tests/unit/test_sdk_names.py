"""Users' code depends on these names."""

import inspect
import re

import lookalike
from lookalike import Client, Collection
from tests.tools import ROOT

MANUAL = ROOT / "docs" / "reference" / "python.md"


def test_the_manual_has_every_public_name():
    methods = [name for kind in (Client, Collection) for name in dir(kind) if name[0] != "_"]
    words = set(re.findall(r"\w+", MANUAL.read_text()))
    assert {*lookalike.__all__, *methods} <= words


def test_the_exported_names_are_the_packages_classes():
    assert set(lookalike.__all__) == set(dict(inspect.getmembers(lookalike, inspect.isclass)))


def test_arguments_keep_their_names():
    for method, names in {
        Client.create_collection: "name profile",
        Collection.add: "id image metadata",
        Collection.search: "image id text where vote by limit",
        Collection.teach: "name yes no attributes",
        Collection.find: "name limit min_probability",
    }.items():
        assert set(names.split()) <= set(inspect.signature(method).parameters)
