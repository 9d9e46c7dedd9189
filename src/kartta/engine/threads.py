"""Threads that last for one operation, so that forks and concurrent calls are safe."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

from kartta.errors import UsageError

T = TypeVar("T")
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


@cache
def _cores() -> int:
    from joblib import cpu_count  # slow to import, and one job needs no count

    return cpu_count()


class Workers:
    """Runs jobs on `n_jobs` threads and yields the results in order. -1 is every core, -2 all but one."""

    def __init__(self, n_jobs: int | None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise UsageError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}.")
        self._n_jobs = 1 if n_jobs is None else n_jobs
        self._pool: ThreadPoolExecutor | None = None

    @property
    def n_threads(self) -> int:
        return self._n_jobs if self._n_jobs > 0 else max(1, _cores() + 1 + self._n_jobs)

    def map(self, job: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        if len(items) == 1 or self.n_threads == 1:
            yield from map(job, items)
            return
        self._pool = self._pool or ThreadPoolExecutor(self.n_threads, "kartta")
        pending: deque[Future[T]] = deque()
        for item in items:
            pending.append(self._pool.submit(job, item))
            if len(pending) > 2 * self.n_threads:  # bounds the memory of finished results
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


class shared_property(Generic[T]):
    """A cached property that one thread makes while the others wait for their object's `lock`."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make, self._name = make, make.__name__

    def __get__(self, owner: Any, _: object = None) -> T:
        with owner.lock:
            if self._name not in owner.__dict__:
                owner.__dict__[self._name] = self._make(owner)
            return owner.__dict__[self._name]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread: its idle threads spin on our cores, and their number changes rounding.

    The limit holds for the whole process, so the last caller to leave restores what the first found.
    """
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _blas().limit(limits=1))
        if len(_blas_limits) == 1:
            _let_go()
    try:
        yield
    finally:
        with _blas_lock:
            if (limit := _blas_limits.pop()) is not None:
                limit.restore_original_limits()
                _let_go()


def _let_go() -> None:
    """threadpoolctl ignores all threads but the one that last set a limit, until that one ends a block."""
    with _blas().limit():
        pass
