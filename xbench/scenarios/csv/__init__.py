"""csv: decode tables into a float32 matrix and text columns."""
