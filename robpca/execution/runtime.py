"""Where chunks of work run, and who hears of their progress."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from robpca.execution.garbage import reuse_memory
from robpca.numerics.arrays import Floats, blocks

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[str, int, int | None], None]

NARROW_COLUMNS = 300  # up to here a decomposition takes milliseconds
MOST_THREADS = 8  # each holds a chunk in memory, and past this the reader cannot feed them

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_pool: ContextVar[tuple[Executor, int] | None] = ContextVar("pool", default=None)
_thread = threading.local()
_limiting = threading.Lock()  # held by the thread that has limited BLAS


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def listening(listener: Listener) -> AbstractContextManager[None]:
    """Within this block, long work calls `listener(stage, rows done, rows in all or None)`."""
    return _setting(_listener, listener)


def running_on(executor: Executor, workers: int) -> AbstractContextManager[None]:
    """Within this block, chunks run on `executor` instead of on threads of this process."""
    return _setting(_pool, (executor, workers))


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    if listener := _listener.get():
        listener(stage, done, total)


@cache
def _libraries(*imported: bool) -> ThreadpoolController:
    """Finding them is slow, so it is done again only once SciPy has brought its own BLAS."""
    return ThreadpoolController()


class _Hold:
    """One thread's limit on BLAS, from its first user to its last. Generators do not end in order."""

    def __init__(self) -> None:
        self.users, self.limit = 0, ExitStack()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads slow small products down, and would oversubscribe the cores beside ours."""
    hold = vars(_thread).setdefault("hold", _Hold())
    # The limit is the whole process's. A second thread would take it for the user's setting, and restore it.
    if not hold.users and _limiting.acquire(blocking=False):
        hold.limit.callback(_limiting.release)
        libraries = _libraries("scipy.special" in sys.modules, "scipy.linalg" in sys.modules)
        hold.limit.enter_context(libraries.limit(limits=1, user_api="blas"))
    hold.users += 1
    try:
        yield
    finally:
        hold.users -= 1
        if not hold.users:
            hold.limit.close()


def blas_threads_for(columns: int) -> AbstractContextManager[None]:
    """One thread for a narrow table, whose products are over before a second thread has woken."""
    return one_blas_thread() if columns <= NARROW_COLUMNS else nullcontext()


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MOST_THREADS)


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return list(ordered_map(function, items, here=True))


def by_columns(function: Callable[[Floats], Floats], X: Floats) -> Floats:
    """Of a `function` that treats each column alone. Blocks of them stay in cache, and share the cores."""
    parts = [X[:, part] for part in blocks(X.shape[1], len(X))]
    return np.hstack(thread_map(function, parts)) if len(parts) > 1 else function(X)


def ordered_map(function: Callable[[T], R], items: Iterable[T], here: bool = False) -> Iterator[R]:
    """`map` on all cores. Unlike `Executor.map` it reads only a few items ahead, which bounds memory.

    Work that is to stay `here` never goes to a cluster, since sending it would cost more than doing it.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        with one_blas_thread():
            results = list(map(function, first))
        yield from results
        return
    reuse_memory()
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        cluster = None if here else _pool.get()
        executor, workers = cluster or (stack.enter_context(ThreadPoolExecutor(cores())), cores())
        pending: deque[Future[R]] = deque()
        for item in chain(first, items):
            pending.append(executor.submit(function, item))
            if len(pending) > workers + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
