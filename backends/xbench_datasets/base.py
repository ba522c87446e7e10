"""The backend itself."""

import xbench

backend = xbench.Backend("datasets")
