"""The grain backend, and the settings that its pipelines support."""

import grain

import xbench

# A pipeline that reads ahead in blocks can't count its look-ahead in batches, and so leaves out "prefetch".
BLOCK_SETTINGS = ["workers", "epochs", "shuffle", "deterministic", "ranks"]
RECORD_SETTINGS = ["prefetch", "epochs", "shuffle", "deterministic", "ranks"]
WORKER_SETTINGS = ["workers", *RECORD_SETTINGS]


def start() -> None:
    """Load what Grain loads on first use."""
    for _ in grain.MapDataset.range(2).to_iter_dataset().batch(2):
        pass


backend = xbench.Backend("grain", start=start)
