"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core import event

# Numba's cache notices edits only to a kernel's own file, and kernels call across this folder.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, and free of the GIL."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder can be written to
        return njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    return njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def outlined(function: Callable[..., Any]) -> Any:
    """Like `inlined`, for a function that is too long to copy into each caller."""
    return njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def kernel_rows(rows: np.ndarray) -> np.ndarray:
    """Rows in one of two forms, since each dtype, order and writability would compile anew."""
    single = rows.dtype.kind == "f" and rows.dtype.itemsize <= 4
    rows = np.require(rows, np.float32 if single else np.float64, ["C", "A", "E"]).view()
    rows.flags.writeable = False
    return rows


@contextmanager
def on_compile(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` once if, inside the block, a kernel is not in the cache and must be compiled."""
    waiting = [notify]

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if waiting:
                waiting.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
