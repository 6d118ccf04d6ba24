"""Local workers and a Dask cluster, behind one `map`."""

from etabli.execution.dask_cluster import DaskWorkers
from etabli.execution.local import Shared, Workers
from etabli.settings.sections import Compute


def workers_for(shared: Shared, compute: Compute) -> Workers[Shared]:
    if compute.scheduler:
        return DaskWorkers(shared, compute.scheduler)
    return Workers(shared, compute.jobs)
