"""Copies the sample photos that scikit-image ships into a folder, for `make run`."""

import shutil
import sys
from pathlib import Path

import skimage.data

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for file in Path(skimage.data.__file__).parent.iterdir():
    if file.suffix in (".png", ".jpg"):
        shutil.copy2(file, folder)
