"""Run folders, statistics and the summary."""
