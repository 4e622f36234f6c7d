"""Where work runs: in this process, in a pool of local workers, or on Dask."""
