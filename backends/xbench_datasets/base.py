"""The backend itself."""

import datasets

import xbench

RECORD_SETTINGS = ["epochs", "shuffle", "deterministic", "ranks"]
WORKER_SETTINGS = ["workers", "prefetch", *RECORD_SETTINGS]

# For a program that imported `datasets` before this package could set its variables.
datasets.config.HF_HUB_OFFLINE = True
datasets.disable_progress_bars()

backend = xbench.Backend(
    "datasets",
    caveat="Hugging Face datasets is measured with streaming=True. Without it, the library converts the data once "
    "and then reads its own Arrow copy, which is different work.",
)
