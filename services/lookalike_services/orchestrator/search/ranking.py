"""One search's images, best first, as the rounds of the vote append to them."""

from collections.abc import Iterable
from typing import NamedTuple

from lookalike_services.core import limits
from lookalike_services.core.rows import key_of
from lookalike_services.orchestrator.search.copies import CopiesOf
from lookalike_services.orchestrator.search.page_token import Position
from lookalike_services.orchestrator.search.vote import Outcome

# Beyond those wanted, to take the place of images that are deleted before the reply is built.
SPARE_IMAGES = 4


class Ranked(NamedTuple):
    id: str
    name: str  # of its group, or of itself where it stands alone
    score: float
    outcome: Outcome
    position: int  # in the outcome


class Ranking:
    """Holds one image of each group, and none that an earlier page had. Scores never rise."""

    def __init__(self, count: int, after: Position) -> None:
        self.after = after
        self.count = min(count, limits.RESULT_DEPTH - len(after.keys))
        self.images: list[Ranked] = []
        self.generation = 0
        self.is_complete = False  # no further image can follow
        self.copies: dict[str, int] = {}  # by id: how many other candidates it stands for
        self._names: set[str] = set()

    @property
    def is_short(self) -> bool:
        return len(self.images) < self.count and not self.is_complete

    def leave_out_copies_of(self, ids: Iterable[str]) -> None:
        self._names.update(ids)

    def extend(
        self, outcome: Outcome, depth: int, generation: int, copies_of: CopiesOf | None = None
    ) -> None:
        self.generation = generation
        score = self.images[-1].score if self.images else self.after.score
        passed: set[str] = set()
        for position in outcome.order.tolist():
            if len(self.images) == self.count + SPARE_IMAGES:
                return
            image_id, group = outcome.ids[position], outcome.groups and outcome.groups[position]
            name = f"\0{group}" if group else image_id  # no id holds a NUL
            if name in passed:
                continue
            same_picture = copies_of(image_id) if copies_of else [name]
            passed.update(same_picture)
            if copies_of:
                self.copies |= dict.fromkeys(same_picture, len(same_picture) - 1)
            if any(map(self._is_taken, same_picture)):
                continue
            self._names.add(name)
            score = min(score, float(outcome.scores[position]))
            self.images.append(Ranked(image_id, name, score, outcome, position))
        self.is_complete = len(outcome.order) < depth or depth == limits.RESULT_DEPTH

    def _is_taken(self, name: str) -> bool:
        return name in self._names or bool(self.after.keys and key_of(name) in self.after.keys)
