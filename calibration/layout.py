"""Bring any stored layout to the one that the kernels read."""

import numpy as np


def pixel_major(data: np.ndarray) -> np.ndarray:
    """(rows, columns, bands) as contiguous uint16 or float32; the same memory where it already is."""
    dtype = np.uint16 if data.dtype.kind == "u" and data.dtype.itemsize <= 2 else np.float32
    if data.strides[1] != data.itemsize or 1 in data.shape[1:]:
        return np.require(data, dtype, ["C", "A"])
    # Band-by-band and line-by-line files need a transpose, which OpenCV does several times faster.
    import cv2

    out = np.empty(data.shape, dtype)
    for row, line in enumerate(data):
        cv2.transpose(line.T.astype(dtype, copy=False), out[row])
    return out


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles a kernel again for each mix of writable and read-only arguments."""
    view = array.view()
    view.flags.writeable = False
    return view
