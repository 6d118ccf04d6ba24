"""Local workers and a Dask cluster, behind one `map`."""
