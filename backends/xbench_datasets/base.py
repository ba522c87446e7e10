"""The backend itself."""

import datasets

import xbench

RECORD_SETTINGS = ["epochs", "shuffle", "deterministic", "ranks"]
WORKER_SETTINGS = ["workers", "prefetch", *RECORD_SETTINGS]

# For a program that imported `datasets` before this package could set its variables.
datasets.config.HF_HUB_OFFLINE = True
# If torch is installed, each trial's first stream would spend seconds importing it, though no pipeline uses it.
datasets.config.TORCH_AVAILABLE = False
# It ends a shuffled pass with a sleep of 5 s, lest the interpreter exit next. That would pass for slow reading.
datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
datasets.disable_progress_bars()

backend = xbench.Backend(
    "datasets",
    caveat="Hugging Face datasets is measured with streaming=True. Without it, the library converts the data once "
    "and then reads its own Arrow copy, which is different work.",
)
