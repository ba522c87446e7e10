"""Image pipelines."""
