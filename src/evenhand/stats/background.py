"""Work on a second core. NumPy and polars release the interpreter lock on large arrays."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

lazy from threadpoolctl import threadpool_limits


def start_thread[*Arguments, T](
    function: Callable[[*Arguments], T], *arguments: *Arguments
) -> Future[T]:
    """Call `function` in a thread of its own, which ends with the call."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(function, *arguments)
    executor.shutdown(wait=False)
    return future


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Give BLAS one thread. Its idle threads spin, on the cores that other threads need."""
    with threadpool_limits(1, "blas"):
        yield
