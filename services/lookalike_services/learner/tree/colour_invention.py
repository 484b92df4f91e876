"""Colour invention (section 3.1): colours and sums of them, found by optimizing informativity."""

from collections.abc import Sequence

import numpy as np

from lookalike_services.core.arrays import Pixels, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.learner.attributes.colours import Shade, is_similar, tolerances
from lookalike_services.learner.attributes.kinds import Mix, Part, Proportion, Values
from lookalike_services.learner.attributes.measures import middle
from lookalike_services.learner.tree.binarization import informativity

SEEDS = 24  # pixels that are tried as new colours
LARGEST_POPULATION = 256  # more examples make the criterion no smoother
COLOUR_STEPS = (16, 8, 4)
WEIGHT_STEPS = (0.5, 0.2, 0.1)
BLEND_PARTS = 4
BLEND_RIDGE = 5
BITS_FOR_A_PART = 6  # about what it takes to name one, and so what it must tell
_DIRECTIONS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (2, 2, 2)])


class ColourInventor:
    """Searches for the colours whose proportion in one part of the picture parts examples best."""

    def __init__(
        self, summaries: Pixels, weights: Values, in_middle: bool, random: np.random.Generator
    ) -> None:
        chosen = random.permutation(len(weights))[:LARGEST_POPULATION]
        planes = middle(summaries[chosen]) if in_middle else summaries[chosen]
        self._pixels = planes.reshape(len(chosen), 3, -1)
        self._weights = weights[chosen]
        self._in_middle = in_middle
        self._random = random

    def invent(self, count: int) -> list[Proportion]:
        """Optimizes the most promising of some pixels, which come from both classes alike."""
        yes = self._weights > 0
        odds = np.where(yes, 1 / (yes.sum() or 1), 1 / ((~yes).sum() or 1))
        examples = self._random.choice(len(odds), SEEDS, p=odds / odds.sum())
        seeds = self._pixels[examples, :, self._random.integers(self._pixels.shape[2], size=SEEDS)]
        seeds = np.unique(seeds.astype(np.intp), axis=0)
        gains = [_informativity_of(self._pixels, self._weights, seed) for seed in seeds]
        return [self.optimize(seed) for seed in seeds[np.argsort(gains)[::-1][:count]]]

    def optimize(self, start: Sequence[int]) -> Proportion:
        best = _hill_climb(self._pixels, self._weights, np.array(start, np.intp))
        red, green, blue = best.tolist()
        return Proportion(Shade((red, green, blue)), self._in_middle)


def compose(best: Proportion, measured: dict[Proportion, Values], weights: Values) -> Mix | None:
    """The best attribute, plus weighted shares of the two that correlate with it the most."""
    others = [each for each, values in measured.items() if each != best and np.ptp(values)]
    if len(others) < 2:
        return None
    others.sort(key=lambda each: -abs(np.corrcoef(measured[best], measured[each])[0, 1]))
    parts = [best, *others[:2]]
    values = np.array([measured[part] for part in parts])
    factors = np.array([1.0, 0, 0])
    for step in WEIGHT_STEPS:
        while True:
            moves = step * np.array([(0, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)])
            tries = np.round(factors + moves, 1)
            if not (move := np.argmax([informativity(each @ values, weights) for each in tries])):
                break
            factors = tries[move]
    terms = tuple(term for term in zip(factors.tolist(), parts, strict=True) if term[0])
    return Mix(terms) if len(terms) > 1 else None


def blend(first: Part, measured: dict[Part, Values], weights: Values) -> Mix | None:
    """One attribute, plus those that in turn improve a least-squares fit by enough."""
    parts = list(measured)
    values = np.array([measured[part] for part in parts])
    spreads = values.std(axis=1).clip(min=1)
    standard = (values - values.mean(axis=1, keepdims=True)) / spreads[:, None]
    targets = weights - weights.mean()

    def fit(chosen: list[int]) -> tuple[float, list[int], Values]:
        some = standard[chosen]
        factors = np.linalg.solve(some @ some.T + BLEND_RIDGE * np.eye(len(some)), some @ targets)
        error = np.square(factors @ some - targets).sum() + 1e-9
        bits = len(targets) / 2 * np.log2(error) + BITS_FOR_A_PART * len(chosen)
        return bits, chosen, factors / spreads[chosen]

    fits = [fit([parts.index(first)])]
    for _ in range(min(BLEND_PARTS, len(parts)) - 1):
        _, chosen, _ = fits[-1]
        fits.append(min(fit([*chosen, more]) for more in range(len(parts)) if more not in chosen))
    _, chosen, factors = min(fits)
    rounded = np.round(factors / (np.abs(factors).max() or 1), 2).tolist()
    terms = tuple((factor, parts[at]) for factor, at in zip(rounded, chosen, strict=True) if factor)
    return Mix(terms) if len(terms) > 1 else None


@kernel()
def _informativity_of(pixels: Pixels, weights: Values, rgb: Rows) -> float:
    bounds = tolerances(rgb)
    counts = np.empty(len(pixels))
    for example in range(len(pixels)):
        image, count = pixels[example], np.int32(0)
        for pixel in range(image.shape[1]):
            count = np.int32(count + np.int32(is_similar(image, pixel, bounds)))
        counts[example] = count
    return informativity(counts, weights)


@kernel()
def _hill_climb(pixels: Pixels, weights: Values, rgb: Rows) -> Rows:
    best = _informativity_of(pixels, weights, rgb)
    for step in COLOUR_STEPS:
        improved = True
        while improved:
            improved = False
            for direction in _DIRECTIONS:
                for sign in (1, -1):
                    neighbour = np.minimum(np.maximum(rgb + sign * step * direction, 0), 255)
                    gain = _informativity_of(pixels, weights, neighbour)
                    if gain > best:
                        best, rgb, improved = gain, neighbour, True
                        break
    return rgb
