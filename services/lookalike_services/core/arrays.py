"""Names for the kinds of array that the algorithms exchange."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Pixels = NDArray[np.uint8]
type Codes = NDArray[np.int8]
type Rows = NDArray[np.intp]
type Mask = NDArray[np.bool_]
