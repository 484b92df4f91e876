import subprocess
import sys

import numpy as np
import pytest
import skimage.data

from lookalike_services.core.keypoints import KEYPOINT, STORED_COUNT, unpack_keypoints
from lookalike_services.extractor.features.keypoints import extract
from lookalike_services.retriever.ghsom import Ghsom
from lookalike_services.retriever.keypoints.index import KeypointIndex
from lookalike_services.retriever.keypoints.vocabulary import train_vocabulary


def made_up(seed):
    return np.random.default_rng(seed).bytes(STORED_COUNT * KEYPOINT.itemsize)


@pytest.fixture(scope="module")
def vocabulary():
    return train_vocabulary([made_up(seed) for seed in range(40)], 40)


def test_the_index_holds_what_was_last_written(vocabulary):
    index, held, dice = KeypointIndex(vocabulary), {}, np.random.default_rng(0)
    for _ in range(60):
        rows = dice.choice(100, dice.integers(1, 12), replace=False)
        seeds = dice.integers(150, size=len(rows))
        index.put(rows, [made_up(seed) for seed in seeds])
        held |= dict(zip(rows.tolist(), seeds, strict=True))
        gone = dice.choice([*held])
        index.remove(np.array([gone]))
        del held[gone]
    selected = np.arange(100) % 4 > 0
    for seed in range(150):
        found = index.search(unpack_keypoints(made_up(seed)), selected)
        assert {each.row for each in found} == {r for r in held if held[r] == seed and selected[r]}


def test_an_image_takes_at_most_4_kb_however_often_it_is_replaced(vocabulary):
    index = KeypointIndex(vocabulary)
    index.put(np.arange(500), [made_up(seed) for seed in range(500)])
    for row in range(100):
        index.put(np.array([row]), [made_up(1000 + row) * 2])
        assert index.nbytes <= 500 * 4096


def test_a_mirror_image_is_found_from_the_same_keypoints():
    photo, index = skimage.data.astronaut(), KeypointIndex(Ghsom.single_leaf(128))
    index.put(np.array([0]), [extract(photo)])
    [found] = index.search(unpack_keypoints(extract(photo[:, ::-1].copy())), np.ones(1, bool))
    assert found.inliers > 80
    assert found.affine == pytest.approx(np.array([[-1, 0, 1], [0, 1, 0]]), abs=0.01)


@pytest.mark.parametrize("service", ["retriever", "orchestrator"])
def test_a_service_starts_without_opencv(service):
    code = f"import sys, lookalike_services.{service}.servicer; sys.exit('cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
