"""Sorts pictures that are alike into groups, each confirmed against the one to keep."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lookalike_services.core.arrays import Pixels
from lookalike_services.orchestrator.duplicates.crowds import earlier_neighbours
from lookalike_services.orchestrator.duplicates.members import best_first
from lookalike_services.orchestrator.duplicates.verdicts import Judge, Picture, Relation

CROWD = 8  # among more pictures, not all pairs are compared
CELLS_SIDE = 256


@dataclass(eq=False)
class Group:
    pictures: list[Picture]  # the one to keep, and then its copies
    # At most one better picture for each relation short of a copy, with the reason.
    related: dict[Relation, tuple[Group, str]] = field(default_factory=dict)
    marked: list[Picture] = field(default_factory=list)  # those that are "not a duplicate" of some


def gather(judge: Judge, alike: Iterable[Picture]) -> list[Group]:
    """Every picture is in one group, if only alone."""
    pictures = sorted(alike, key=lambda picture: best_first(picture.members[0]))
    group_of: list[Group] = []
    for picture, earlier in zip(pictures, _worth_comparing(judge, pictures), strict=True):
        group_of.append(_place(judge, picture, dict.fromkeys(group_of[at] for at in earlier)))
    groups = list(dict.fromkeys(group_of))
    return groups + [Group([left]) for group in groups for left in _keep_the_source(judge, group)]


def _worth_comparing(judge: Judge, pictures: Sequence[Picture]) -> Sequence[Iterable[int]]:
    if len(pictures) <= CROWD:
        return [range(at) for at in range(len(pictures))]

    def cells_of(at: int) -> Pixels:
        view = judge.view(pictures[at])
        return view.cells(CELLS_SIDE) if view else np.zeros(CELLS_SIDE**2, np.uint8)

    # The best of all is tried too, so that a crowd of true copies stays one group.
    neighbours = earlier_neighbours(cells_of, len(pictures))
    return [[*near, 0] if at else [] for at, near in enumerate(neighbours)]


def _place(judge: Judge, picture: Picture, candidates: Iterable[Group]) -> Group:
    home = Group([])
    for group in candidates:
        if any(judge.are_marked_apart(picture.record, each.record) for each in group.marked):
            continue
        relation, reason = judge.verdict(group.pictures[0], picture)
        if relation is Relation.COPY:
            home = group
            break
        if relation is not Relation.UNRELATED:
            home.related.setdefault(relation, (group, reason))
    home.pictures.append(picture)
    if judge.is_marked(picture.record):
        home.marked.append(picture)
    return home


def _keep_the_source(judge: Judge, group: Group) -> list[Picture]:
    """Passes over enlargements. Returns what is then no confirmed copy of the one to keep."""
    first = keeper = group.pictures[0]
    by_pixels: dict[int, Picture] = {}
    for picture in group.pictures:
        if not picture.record.file.is_link:
            by_pixels.setdefault(picture.members[0].pixels, picture)
    for smaller in list(by_pixels.values())[1:]:
        loses_time = keeper.record.facts.taken and not smaller.record.facts.taken
        if loses_time or not judge.is_enlargement(keeper, smaller):
            break
        keeper = smaller
    if keeper is first:
        return []
    relations = {each: judge.verdict(keeper, each).relation for each in group.pictures}
    del relations[keeper]
    group.pictures = [keeper, *(each for each in relations if relations[each] is Relation.COPY)]
    return [each for each in relations if relations[each] is not Relation.COPY]
