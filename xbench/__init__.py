"""Compare ML input pipelines. The names in `__all__` are the public Python interface; see docs/interface.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xbench.core.errors import Unsupported, XbenchError
from xbench.core.version import VERSION as __version__
from xbench.core.workloads.csv import Column, CsvWorkload
from xbench.core.workloads.db import DbWorkload
from xbench.core.workloads.glob import GlobWorkload
from xbench.core.workloads.image import ImageWorkload
from xbench.core.workloads.parquet import Field, ParquetWorkload, Ragged
from xbench.core.workloads.stream import Feature, StreamWorkload
from xbench.plugins.backend import Backend

if TYPE_CHECKING:
    from xbench.api import audit, load, run, versus

__all__ = [
    "Backend",
    "Column",
    "CsvWorkload",
    "DbWorkload",
    "Feature",
    "Field",
    "GlobWorkload",
    "ImageWorkload",
    "ParquetWorkload",
    "Ragged",
    "StreamWorkload",
    "Unsupported",
    "XbenchError",
    "__version__",
    "audit",
    "load",
    "run",
    "versus",
]

# Python names a subpackage here when it is first imported, which would hide the function of that name. So that is done
# now, and undone.
import_module("xbench.audit")
import_module("xbench.versus")
del globals()["audit"], globals()["versus"]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # These need pandas, which would be charged to every backend that imports xbench.
    if name in ("audit", "load", "run", "versus"):
        return getattr(import_module("xbench.api"), name)
    raise AttributeError(f"module 'xbench' has no attribute {name!r}")
