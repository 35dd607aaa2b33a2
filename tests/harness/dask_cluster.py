"""A Dask cluster on loopback, with two worker processes."""

import contextlib


@contextlib.contextmanager
def local_cluster(folder, **options):
    import distributed  # noqa: PLC0415 - slow, and every run loads this file

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(folder / "dask"),
            **options,
        ) as local,
        distributed.Client(local, timeout=300) as client,
    ):
        yield client
