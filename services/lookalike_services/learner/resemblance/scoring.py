"""The log odds of resemblance, for a whole shard at about the speed that memory can be read.

A term is `calibration.apply(vector) @ direction`. Damping is linear and symmetric, so it is applied
once to the direction and not to each vector. That leaves each damped vector's length, which is
costly but does not depend on the direction, and so is kept from lesson to lesson.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.internal.v1.records_pb2 import ConceptRecord, ResemblanceTerm
from lookalike_services.learner.attributes.kinds import CHUNK
from lookalike_services.learner.derived import in_blocks
from lookalike_services.learner.image_cache import ImageCache
from lookalike_services.learner.resemblance import halves
from lookalike_services.vote.calibration import Calibration

NO_VECTOR = -20.0  # the log odds of an image that lacks one


def log_odds(model: ConceptRecord, cache: ImageCache, rows: Rows) -> Floats:
    """Depends on the model and the image alone, so any shard gives the same answer."""
    odds = np.full(len(rows), model.bias, np.float32)
    for term in model.terms:
        odds += _term(term, cache, rows)
    odds[np.isnan(odds)] = NO_VECTOR
    return odds


def _term(term: ResemblanceTerm, cache: ImageCache, rows: Rows) -> Floats:
    calibration = Calibration.from_bytes(term.centre, term.damping)
    centre, damping = calibration.centre.copy(), calibration.damping.astype(np.float64)
    vectors = cache.stored_vectors(term.classifier)
    measure = partial(in_blocks, partial(_lengths, vectors, centre, damping))
    lengths = cache.derived.get((term.classifier, term.centre, term.damping), np.float32, measure)
    direction = np.frombuffer(term.direction, "<f4")
    damped = (direction - direction @ damping.T @ damping).astype(np.float32)
    products = in_blocks(
        partial(halves.centred_products, vectors.view(np.int16), centre, damped), rows
    )
    return np.asarray(products / lengths[rows], np.float32)


def _lengths(
    vectors: NDArray[np.float16], centre: Floats, damping: NDArray[np.float64], rows: Rows
) -> NDArray[np.float64]:
    """NaN where an image has no vector. In float64, since BLAS rounds by the size of the batch."""
    lost = 1 - (1 - np.vecdot(damping, damping)) ** 2  # of the square along each damped axis
    axes = damping.T * np.sqrt(lost / np.vecdot(damping, damping).clip(min=1e-30))
    squares = np.empty(len(rows))
    for start in range(0, len(rows), CHUNK):
        centred = halves.centred(vectors.view(np.int16), centre, rows[start : start + CHUNK])
        along = centred @ axes
        squares[start : start + CHUNK] = np.vecdot(centred, centred) - np.vecdot(along, along)
    return np.where(np.isnan(vectors[rows, 0]), np.nan, np.sqrt(squares.clip(min=1e-24)))
