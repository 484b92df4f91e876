"""The paper's six features of a photo, decoding included, on one core."""

from importlib import import_module

import cv2
import numpy as np
import pywt
from skimage.feature import local_binary_pattern

from lookalike_services.core.registry import PAPER
from lookalike_services.extractor.decode.picture import SMALL_SIDE
from lookalike_services.extractor.decode.reader import decode
from lookalike_services.extractor.features import lbp, wavelet
from tests.benchmarks.measuring import p50_in_turns, print_table
from tests.benchmarks.photos import real_photos

FEATURES = [import_module(f"lookalike_services.extractor.features.{name}") for name in PAPER]


def ours(data):
    picture = decode(data)
    return [feature.extract(picture) for feature in FEATURES]


def usual(data):
    photo = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    scale = SMALL_SIDE / max(photo.shape)
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)
    hsv, ycrcb = (cv2.cvtColor(photo, to) for to in (cv2.COLOR_BGR2HSV_FULL, cv2.COLOR_BGR2YCrCb))
    _, *levels = pywt.wavedec2(grey, "haar", level=wavelet.LEVELS)
    return (
        [
            cv2.calcHist([pixels], [component], None, [bins], [0, 256])
            for pixels, bins in ((photo, 32), (hsv, 16), (ycrcb, 32))
            for component in range(3)
        ],
        cv2.HuMoments(cv2.moments(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1])),
        [
            np.bincount(local_binary_pattern(grey, *scale, "uniform").astype(int).ravel())
            for scale in lbp.SCALES
        ],
        [(np.abs(band).mean(), band.std()) for bands in levels for band in bands],
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    rows = []
    for name, files in (
        ("corel1k", real_photos("corel1k")[::5]),
        ("8 MP", real_photos("camera") * 7),
    ):
        photos = [file.read_bytes() for file in files]
        theirs, own = p50_in_turns([usual, ours], photos)
        rows.append((name, theirs, own, theirs / own))
    print_table(["Six features", "Peer, ms", "Lookalike, ms", "Times as fast"], rows)
