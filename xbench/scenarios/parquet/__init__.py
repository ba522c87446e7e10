"""parquet: decode Parquet files into batches of columns."""
