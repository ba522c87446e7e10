"""Read Parquet files into batches of columns."""
