"""db: read every key and value of a store."""
