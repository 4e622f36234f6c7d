"""A real Dask cluster on this machine."""

from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster


@contextmanager
def local_client(n_workers, **cluster_options):
    with (
        # A timer from one test's lost worker would close its nanny during a later test's restart.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            silence_logs=100,
            **cluster_options,
        ) as cluster,
        Client(cluster, set_as_default=False, timeout=60) as client,
    ):
        yield client
