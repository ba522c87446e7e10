"""stream: read shards of text lines, TFRecords or fixed-length records."""
