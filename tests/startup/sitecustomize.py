"""Every Python process that a test starts imports this first."""

import gc

# At the usual threshold of 700, collections take a tenth of a framework's import, and free next to nothing.
gc.set_threshold(50_000)
