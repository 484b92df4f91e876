"""Demšar and Solina's attributes and their ID3, against slow and obvious versions."""

from dataclasses import replace

import numpy as np
import pytest

from lookalike_services.learner.attributes import measures
from lookalike_services.learner.attributes.colours import BASIC, SKIN, Basic
from lookalike_services.learner.attributes.kinds import Images, Mix, Named, Proportion, Shape
from lookalike_services.learner.resemblance.regression import Regression
from lookalike_services.learner.rules.parser import parse_rules
from lookalike_services.learner.tree import decision_tree as tree
from lookalike_services.learner.tree import induction
from lookalike_services.learner.tree.binarization import binarize, informativity
from lookalike_services.learner.tree.colour_invention import blend, compose
from lookalike_services.vote.calibration import unit

NOISE = np.random.default_rng(0).integers(0, 256, (40, 3, 32, 32), np.uint8)
PIXELS = NOISE.transpose(0, 2, 3, 1).astype(float)
EVERY = np.arange(len(NOISE))


def with_patches(count, yes, rgb=(40, 170, 200)):
    """Noise, with a patch of one colour in the middle of the first `yes` images."""
    planes = np.random.default_rng(1).integers(0, 256, (count, 3, 4, 4), np.uint8)
    planes = planes.repeat(8, axis=2).repeat(8, axis=3)
    planes[:yes, :, 8:24, 8:24] = np.array(rgb)[:, None, None]
    return Images(planes), np.arange(count) < yes


def grown(images, yes, attributes, rows=None):
    rows = np.arange(len(yes)) if rows is None else rows
    return induction.TreeBuilder(images, attributes).grow(rows, yes[rows], 0, tree.MOST_TESTS)


def matches(concept, images):
    return tree.predict(concept, images, np.arange(len(images.summaries))).probabilities >= 0.5


def test_skin_is_equations_1_and_2():
    skin, lengths = np.array([185, 125, 100]), np.linalg.norm(PIXELS, axis=-1)
    angle = 1 - PIXELS @ skin / (np.linalg.norm(skin) * lengths)
    expected = (angle <= 0.005) & (np.abs(np.linalg.norm(skin) - lengths) <= 100)
    assert expected.sum() > 500
    assert np.array_equal(SKIN.mask(NOISE), expected)


def test_basic_colours_and_their_similarity_are_section_2_1():
    nearest = np.abs(PIXELS[..., None, :] - list(BASIC.values())).sum(axis=-1).argmin(axis=-1)
    whole = np.array([(nearest == n).mean(axis=(1, 2)) for n in range(6)])
    inner = np.array([(nearest[:, 6:26, 6:26] == n).mean(axis=(1, 2)) for n in range(6)])
    for name, *shares in zip(BASIC, whole, inner, strict=True):
        for middle, share in zip((False, True), shares, strict=True):
            measured = Proportion(Basic(name), middle).measure(Images(NOISE), EVERY)
            assert measured == pytest.approx(100 * share, abs=0.006)
    similarity = (whole * inner).sum(0) / np.sqrt((whole**2).sum(0) * (inner**2).sum(0))
    assert measures.colour_similarity(NOISE) == pytest.approx(similarity, abs=1e-5)


def test_the_distribution_of_a_colour_tells_where_it_lies():
    planes = np.zeros((1, 3, 32, 32), np.uint8)
    planes[0, :, :16, 24:] = np.array(SKIN.rgb)[:, None, None]

    def measured(name):
        return Shape(name, SKIN).measure(Images(planes), EVERY[:1])[0]

    assert (measured("row mean"), measured("column mean")) == (25, 87.5)
    assert measured("row dispersion") == pytest.approx(100 * np.std(np.arange(16) / 32), abs=0.01)
    assert measured("row sine 1") == pytest.approx(200 / np.pi, abs=0.2)
    assert measured("tallness") > 60


def test_informativity_is_the_best_information_gain():
    random = np.random.default_rng(2)
    values, yes = random.integers(12, size=60).astype(float), random.random(60) < 0.4

    def bits(part):
        shares = np.bincount(part) / max(len(part), 1)
        return -len(part) * sum(p * np.log2(p) for p in shares if p)

    left = min(bits(yes[values < cut]) + bits(yes[values >= cut]) for cut in range(1, 12))
    assert informativity(values, np.where(yes, 1.0, -1)) == pytest.approx((bits(yes) - left) / 60)


def test_binarization_finds_an_interval():
    values = np.arange(100.0)
    yes = (values >= 25) & (values <= 45)
    split = binarize(Named("contrast"), values, np.where(yes, 1.0, -1))
    assert (split.test.low, split.test.high, split.test.negated) == (24.5, 45.5, False)


def test_a_colour_is_invented_and_holds_for_new_images():
    images, yes = with_patches(120, 40)
    concept = grown(images, yes, induction.INVENTED, np.arange(0, 120, 2))
    assert concept.condition[0][0].attribute.colour.mask(images.summaries[:1])[0, 16, 16]
    assert (matches(concept, images) == yes)[1::2].mean() >= 0.95


@pytest.mark.parametrize(
    ("attributes", "cheap"),
    [(induction.MANUAL, False), (induction.INVENTED, False), (induction.READABLE, True)],
)
def test_only_readable_trees_give_up_informativity_for_a_cheaper_attribute(attributes, cheap):
    # Stripes tell every yes example. Red tells all but one, and so is 2% less informative.
    planes, yes = np.zeros((600, 3, 32, 32), np.uint8), np.arange(600) < 300
    planes[1:300, 0, :, ::2] = planes[0, :, :, ::2] = 255
    red, edges = Proportion(Basic("red")), Named("edge points")
    concept = grown(Images(planes), yes, replace(attributes, given=(red, edges), places=()))
    assert concept.condition[0][0].attribute == (red if cheap else edges)


def test_growth_stops_at_a_majority_of_90_percent():
    images, yes = with_patches(80, 40)
    yes[:2] = False
    assert len(tree.tests(grown(images, yes, replace(induction.INVENTED, given=())))) == 1


def test_five_yes_against_two_hundred_no_do_not_stop_at_the_root():
    images, yes = with_patches(205, 5)
    found = matches(grown(images, yes, induction.INVENTED), images)
    assert found[:5].all()
    assert found[5:].sum() <= 4


@pytest.mark.parametrize("combine", [compose, blend])
def test_a_composed_attribute_parts_what_no_single_one_does(combine):
    random = np.random.default_rng(3)
    a, b, c = (Proportion(Basic(name)) for name in ("red", "green", "blue"))
    shared, yes = 40 * random.random(200), np.arange(200) < 100
    measured = {a: shared + 8 * yes, b: shared, c: 40 * random.random(200)}
    mix = combine(a, measured, weights := np.where(yes, 1.0, -1))
    assert isinstance(mix, Mix)
    assert informativity(measured[a], weights) < 0.3
    assert informativity(sum(f * measured[part] for f, part in mix.terms), weights) > 0.99


def test_an_image_is_measured_on_its_own_path_alone():
    images, _ = with_patches(30, 10, rgb=(255, 140, 0))
    rules = (
        "if at least 60% orange in the middle: if some blue: match else: no match else: no match"
    )
    _, inner, *_ = tree.walk(parse_rules(rules), images, np.arange(30))
    assert [len(values) for _, values in inner.decision.readings] == [10]


def test_unmarked_neighbours_extend_a_concept_along_its_cluster():
    random = np.random.default_rng(4)
    along, side = random.uniform(-1, 1, 300), np.arange(300) % 2
    along[:2] = -1, 1  # the marks lie at opposite ends of two long clusters
    points = unit(np.column_stack([along, 0.6 * side - 0.3, np.ones(300)]))

    def accuracy(smooth):
        yes = np.array([True, False])
        line = Regression(points, yes, np.zeros(298, bool), smooth=smooth).fit(np.ones(2, bool))
        return ((points @ line.direction + line.bias > 0) == (side == 0)).mean()

    assert accuracy(smooth=True) > accuracy(smooth=False)
