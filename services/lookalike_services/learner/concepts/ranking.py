"""A concept's ranking of the images in a cache. No more of it is picked out than is asked for."""

import heapq
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.internal.v1.learner_pb2 import RankedImage
from lookalike_services.internal.v1.records_pb2 import ConceptRecord
from lookalike_services.learner.attributes.kinds import Images
from lookalike_services.learner.derived import in_blocks
from lookalike_services.learner.image_cache import ImageCache
from lookalike_services.learner.resemblance.scoring import log_odds
from lookalike_services.learner.rules.parser import parse_rules
from lookalike_services.learner.tree.decision_tree import Tree, predict

_VERDICT = np.dtype([("probability", np.float64), ("fit", np.float64), ("leaf", np.int16)])


def images_in(cache: ImageCache, model: ConceptRecord) -> Images:
    return Images(cache.summaries, log_odds(model, cache, np.arange(len(cache.rows.ids))))


def most_resembling(
    cache: ImageCache, model: ConceptRecord, among: Mask, count: int
) -> dict[str, float]:
    """Log odds by id. Ties go by key, so without terms the sample is as good as random."""
    odds = log_odds(model, cache, np.arange(len(among)))
    rows = np.concatenate(_least(count, np.flatnonzero(among), -odds, cache.rows.keys))[:count]
    return {cache.rows.ids[row]: float(odds[row]) for row in rows}


class Ranking:
    """By falling probability, then by falling fit, then by id."""

    def __init__(self, cache: ImageCache, model: ConceptRecord) -> None:
        self._ids = cache.rows.ids
        judge = partial(_judge, cache, model)
        self._verdicts = cache.derived.get(model.SerializeToString(), _VERDICT, judge)
        self._probabilities, self._fits = self._verdicts["probability"], self._verdicts["fit"]

    def at_least(self, probability: float) -> Mask:
        return self._probabilities >= probability

    def after(self, place: RankedImage) -> Mask:
        as_likely = self._probabilities == place.probability
        later = (self._probabilities < place.probability) | (as_likely & (self._fits < place.fit))
        tied, last_id = np.flatnonzero(as_likely & (self._fits == place.fit)), place.id
        later[tied] = [self._ids[row] > last_id for row in tied.tolist()]
        return np.asarray(later)

    def first(self, count: int, among: Mask) -> list[RankedImage]:
        """In no order."""
        sure, tied = _least(count, np.flatnonzero(among), -self._probabilities, -self._fits)
        return self._images(sure, heapq.nsmallest(count - len(sure), tied.tolist(), self._id_of))

    def last(self, count: int, among: Mask) -> list[RankedImage]:
        """In no order."""
        sure, tied = _least(count, np.flatnonzero(among), self._probabilities, self._fits)
        return self._images(sure, heapq.nlargest(count - len(sure), tied.tolist(), self._id_of))

    def _id_of(self, row: int) -> str:
        return self._ids[row]

    def _images(self, sure: Rows, chosen: list[int]) -> list[RankedImage]:
        rows = [*sure.tolist(), *chosen]
        return [
            RankedImage(id=self._ids[row], probability=probability, fit=fit, leaf=leaf)
            for row, (probability, fit, leaf) in zip(
                rows, self._verdicts[rows].tolist(), strict=True
            )
        ]


def _judge(cache: ImageCache, model: ConceptRecord, rows: Rows) -> NDArray[np.void]:
    odds = np.zeros(len(cache.rows.ids), np.float32)
    odds[rows] = log_odds(model, cache, rows)
    return in_blocks(partial(_judge_block, parse_rules(model.facts.rules), cache, odds), rows)


def _judge_block(tree: Tree, cache: ImageCache, odds: Floats, rows: Rows) -> NDArray[np.void]:
    span, places = slice(rows[0], rows[-1] + 1), rows - rows[0]
    predictions = predict(tree, Images(cache.summaries[span], odds[span]), places)
    verdicts = np.empty(len(rows), _VERDICT)
    verdicts["probability"] = predictions.probabilities[places]
    verdicts["fit"] = predictions.fits[places]
    verdicts["leaf"] = predictions.leaves[places]
    return verdicts


def _least(count: int, rows: Rows, *columns: NDArray[Any]) -> tuple[Rows, Rows]:
    """By each column in turn: rows among the `count` least, and those that tie for the rest."""
    sure = rows[:0]
    for column in columns:
        if len(rows) > (left := count - len(sure)):
            values = column[rows]
            edge = np.partition(values, left - 1)[left - 1]
            sure, rows = np.concatenate([sure, rows[values < edge]]), rows[values == edge]
    return sure, rows
