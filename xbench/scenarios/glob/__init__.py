"""glob: list the files that match a pattern."""
