"""Parallel work in local processes or on a Dask cluster, through the same `map` method."""

from etabli.execution.dask_cluster import DaskWorkers
from etabli.execution.local import Shared, Workers
from etabli.settings.sections import Compute


def create_workers(shared: Shared, compute: Compute) -> Workers[Shared]:
    """Return Dask workers if `compute.scheduler` is set, and otherwise local workers."""
    if compute.scheduler:
        return DaskWorkers(shared, compute.scheduler)
    return Workers(shared, compute.jobs)
