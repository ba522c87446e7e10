"""Runs on a Dask cluster. Only --scheduler imports this, and so Dask."""
