"""Run the chunks of a file on a Dask cluster. The functions that it runs are the usual ones."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from robpca.errors import InputError
from robpca.execution.runtime import running_on

CONNECT_SECONDS = 10


@contextmanager
def on_cluster(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """In this block, chunks go to `workers` new processes on loopback, or to the cluster at `scheduler`."""
    if (workers is None) == (scheduler is None) or (workers is not None and workers < 1):
        raise InputError("give either --workers, from 1, or --scheduler.")
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError(
            "a cluster needs Dask. Install robpca with its extra: pip install '.[dask]'."
        ) from None

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings(
            "ignore", "Sending large graph"
        )  # a chunk travels with its task, so a lost one reruns
        try:
            local = {
                "threads_per_worker": 1,
                "host": "127.0.0.1",
                "dashboard_address": "127.0.0.1:0",
                "silence_logs": logging.CRITICAL,
            }
            address = scheduler or stack.enter_context(LocalCluster(n_workers=workers, **local))
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask worker answers ({error}). Check --scheduler.") from None
        with running_on(client.get_executor(pure=False), 2 * sum(client.nthreads().values())):
            yield
