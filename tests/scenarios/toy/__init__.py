"""A toy scenario: read a file of whole numbers, and multiply each by `factor`."""
