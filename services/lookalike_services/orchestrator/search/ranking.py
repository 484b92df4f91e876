"""One search's images, best first, as the rounds of the vote append to them."""

from typing import NamedTuple

from lookalike_services.core import limits
from lookalike_services.core.rows import key_of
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
        self._names: set[str] = set()

    @property
    def is_short(self) -> bool:
        return len(self.images) < self.count and not self.is_complete

    def extend(self, outcome: Outcome, depth: int, generation: int) -> None:
        self.generation = generation
        score = self.images[-1].score if self.images else self.after.score
        for position in outcome.order.tolist():
            if len(self.images) == self.count + SPARE_IMAGES:
                return
            image_id, group = outcome.ids[position], outcome.groups and outcome.groups[position]
            name = f"\0{group}" if group else image_id  # no id holds a NUL
            if name in self._names or (self.after.keys and key_of(name) in self.after.keys):
                continue
            self._names.add(name)
            score = min(score, float(outcome.scores[position]))
            self.images.append(Ranked(image_id, name, score, outcome, position))
        self.is_complete = len(outcome.order) < depth or depth == limits.RESULT_DEPTH
