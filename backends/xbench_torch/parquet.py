"""Parquet pipelines."""
