"""Values for JSON."""

import math
from typing import Any

import numpy as np


def plain(data: Any) -> Any:
    """Data as JSON's own types, with None for NaN and the infinities."""
    if isinstance(data, dict):
        return {key: plain(value) for key, value in data.items()}
    if isinstance(data, np.ndarray) and data.dtype.kind == "f":
        return np.where(np.isfinite(data), data.astype(object), np.array(None)).tolist()
    if isinstance(data, np.ndarray | np.generic):
        return plain(data.tolist()) if data.dtype.kind in "fO" else data.tolist()
    if isinstance(data, list | tuple):
        return [plain(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
