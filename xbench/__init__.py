"""Compare ML input pipelines. The names in `__all__` are the public Python interface; see docs/interface.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xbench.errors import XbenchError
from xbench.plugin import Backend, Unsupported
from xbench.scenarios.csv.workload import Column, CsvWorkload
from xbench.scenarios.db.workload import DbWorkload
from xbench.scenarios.glob.workload import GlobWorkload
from xbench.scenarios.image.workload import ImageWorkload
from xbench.scenarios.parquet.workload import Field, ParquetWorkload
from xbench.scenarios.stream.workload import Feature, StreamWorkload
from xbench.version import VERSION as __version__

if TYPE_CHECKING:
    from xbench.api import load, run, versus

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
    "StreamWorkload",
    "Unsupported",
    "XbenchError",
    "__version__",
    "load",
    "run",
    "versus",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # These need pandas, which would be charged to every backend that imports xbench.
    if name in ("load", "run", "versus"):
        return getattr(import_module("xbench.api"), name)
    raise AttributeError(f"module 'xbench' has no attribute {name!r}")
