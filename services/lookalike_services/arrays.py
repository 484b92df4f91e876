"""Names for the kinds of array that the algorithms exchange."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Codes = NDArray[np.int8]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
