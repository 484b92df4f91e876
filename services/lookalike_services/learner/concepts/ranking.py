"""A concept's ranking of a collection."""

from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Rows
from lookalike_services.internal.v1.records_pb2 import ConceptRecord
from lookalike_services.learner.attributes.kinds import Images
from lookalike_services.learner.image_cache import ImageCache
from lookalike_services.learner.resemblance.model import log_odds
from lookalike_services.learner.rules.parser import parse_rules
from lookalike_services.learner.tree.decision_tree import CUT_OFF, Predictions, predict


class Ranking(NamedTuple):
    rows: Rows  # best first
    predictions: Predictions  # by row

    def at_least(self, probability: float) -> Rows:
        return self.rows[self.predictions.probabilities[self.rows] >= probability]

    def doubtful(self, count: int) -> Rows:
        """The last matches and the first that are none, by turns."""
        border = len(self.at_least(CUT_OFF))
        pairs = zip_longest(self.rows[:border][::-1][:count], self.rows[border:][:count])
        return np.array([row for row in chain(*pairs) if row is not None][:count], np.intp)


def images_in(cache: ImageCache, concept: ConceptRecord) -> Images:
    return Images(cache.summaries, log_odds(concept, cache, np.arange(len(cache.rows.ids))))


def rank(cache: ImageCache, concept: ConceptRecord) -> Ranking:
    row_of = cache.rows.row_of
    rows = np.array([row_of[image_id] for image_id in sorted(row_of)], np.intp)
    predictions = predict(parse_rules(concept.facts.rules), images_in(cache, concept), rows)
    order = np.lexsort((-predictions.fits[rows], -predictions.probabilities[rows]))
    return Ranking(rows[order], predictions)
