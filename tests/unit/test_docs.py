"""The manual's links lead somewhere, and the source files that it names exist."""

import re
from pathlib import Path

import pytest

from tests.tools import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SERVICES = ROOT / "services" / "lookalike_services"
# The docs give a path from the root or from the services' package, so its first part tells which.
BASES = dict.fromkeys(("clients", "docker", "protos", "services", "tests", ".ci"), ROOT) | {
    package.parent.name: SERVICES for package in SERVICES.glob("*/__init__.py")
}
MADE_BY_THE_USER = {"docker/.env"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def source_exists(path):
    base = BASES.get(path.partition("/")[0])
    if base:
        return path in MADE_BY_THE_USER or (base / path).exists()
    # With no known first part, a Python file in a folder can only be a mistake.
    return Path(path).suffix != ".py"


@each_page
def test_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


@each_page
def test_source_paths_exist(page):
    text = page.read_text("utf-8")
    paths = re.findall(r"(?<![\w./~-])[\w.]+/[\w./-]*(?<!\.)", text)
    modules = [name.replace(".", "/") + ".py" for name in re.findall(r"-m (tests[\w.]+)", text)]
    assert [path for path in paths + modules if not source_exists(path)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES[2:] if f"({page.relative_to(ROOT)})" not in readme] == []
