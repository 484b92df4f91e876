"""Informativity, and the threshold or interval of an attribute that has the most.

Examples come as `weights`: positive for yes, and negative for no.
"""

import math
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.learner.attributes.kinds import Attribute, Values
from lookalike_services.learner.tree.decision_tree import Test

INTERVAL_ENDS = 32  # how many places are tried for each end


class Split(NamedTuple):
    informativity: float  # in bits an example
    test: Test


def binarize(attribute: Attribute, values: Values, weights: Values) -> Split | None:
    """The most informative test, put so that it holds for the side with more yes examples."""
    levels, yes, no = _cumulative_weights(values, weights)
    gain, cut = _best_cut(yes, no)
    if not cut:
        return None
    start, stop = cut, len(levels)
    # A second end always fits at least as well, so it must pay for the bits that name it.
    price = math.log2(len(levels)) / len(values)
    if (interval := _best_interval(yes, no, _ends(yes, no)))[0] - price > gain:
        gain, start, stop = interval[0] - price, *interval[1:]
    inside_yes, inside_no = yes[stop] - yes[start], no[stop] - no[start]
    negated = bool(inside_yes * no[-1] < inside_no * yes[-1])
    low = _between(levels[start - 1], levels[start])
    if stop < len(levels):
        return Split(gain, Test(attribute, low, _between(levels[stop - 1], levels[stop]), negated))
    return Split(gain, Test(attribute, high=low) if negated else Test(attribute, low=low))


@kernel()
def informativity(values: Values, weights: Values) -> float:
    """Of the best threshold."""
    _, yes, no = _cumulative_weights(values, weights)
    return _best_cut(yes, no)[0]


@kernel()
def _cumulative_weights(values: Values, weights: Values) -> tuple[Values, Values, Values]:
    """The distinct values, and the weight of yes and of no before each and after the last."""
    levels, yes, no = np.empty(len(values)), np.zeros(len(values) + 1), np.zeros(len(values) + 1)
    count = 0
    for example in np.argsort(values):
        if count == 0 or values[example] > levels[count - 1]:
            levels[count], yes[count + 1], no[count + 1] = values[example], yes[count], no[count]
            count += 1
        yes[count] += max(weights[example], 0)
        no[count] += max(-weights[example], 0)
    return levels[:count], yes[: count + 1], no[: count + 1]


@kernel()
def _information(yes: float, no: float) -> float:
    """The entropy of a population times its size."""
    if yes < 1e-9 or no < 1e-9:
        return 0.0
    return -(yes * math.log(yes / (yes + no)) + no * math.log(no / (yes + no))) / math.log(2)


@kernel()
def _gain(yes: Values, no: Values, start: int, stop: int) -> float:
    """ID3's information gain, from parting the values of an interval from the rest."""
    inside_yes, inside_no = yes[stop] - yes[start], no[stop] - no[start]
    left = _information(inside_yes, inside_no)
    left += _information(yes[-1] - inside_yes, no[-1] - inside_no)
    return float((_information(yes[-1], no[-1]) - left) / (yes[-1] + no[-1]))


@kernel()
def _is_boundary(yes: Values, no: Values, cut: int) -> bool:
    """The best cut never lies between two values that have only examples of the same class."""
    return bool(yes[cut + 1] > yes[cut - 1] and no[cut + 1] > no[cut - 1])


@kernel()
def _best_cut(yes: Values, no: Values) -> tuple[float, int]:
    best, best_cut = 1e-9, 0
    for cut in range(1, len(yes) - 1):
        gain = _gain(yes, no, 0, cut) if _is_boundary(yes, no, cut) else 0.0
        if gain > best:
            best, best_cut = gain, cut
    return best, best_cut


@kernel()
def _ends(yes: Values, no: Values) -> Rows:
    cuts = np.array([cut for cut in range(1, len(yes) - 1) if _is_boundary(yes, no, cut)])
    return cuts[:: 1 + len(cuts) // INTERVAL_ENDS].copy()


@kernel()
def _best_interval(yes: Values, no: Values, ends: Rows) -> tuple[float, int, int]:
    best = (0.0, 0, 0)
    for start in ends:
        for stop in ends:
            gain = _gain(yes, no, start, stop) if start < stop else 0.0
            if gain > best[0]:
                best = (gain, start, stop)
    return best


def _between(lower: float, upper: float) -> float:
    """The roundest number near the middle, so that the rules print exactly what they test."""
    halfway = float(lower + upper) / 2
    roundings = (round(halfway, digits) for digits in range(4))
    return next(each for each in roundings if abs(each - halfway) <= (upper - lower) / 4)
