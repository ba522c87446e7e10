"""The webdataset backend."""

import xbench
from xbench_dataloader.options import start

backend = xbench.Backend("webdataset", start=start)
