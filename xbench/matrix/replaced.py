"""Built-in pipelines that an earlier release had, and what replaces each."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from xbench.plugins.sources import BUILT_IN

# A name that is deleted in one place but lives on in another has a row for each, and there replaces itself.
_REPLACEMENTS = {
    "csv": {
        "tensorflow/make_csv": "batch_then_map",
        "torch/csv_module_workers": "pandas_workers",
        "torch/arrow": "arrow_blocks",
        "tensorflow/arrow": "arrow",
        "torch/arrow_threads": "arrow_workers",
        "caffe2/block_cursor": "shared_reader",
    },
    "stream": {
        "tensorflow/make_batched_features": "interleave",
        "tensorflow/sequential": "parallel_reads",
        "torch/sequential": "shard_workers",
        "torch/blocks_threads": "blocks_workers",
        "caffe2/block_cursor": "block_cursor",
    },
    "db": {
        "tensorflow/key_ranges": "cursor",
        "torch/iterable_thread": "iterable",
        "torch/iterable_workers": "map_style_workers",
    },
    "image": {
        "torch/simd_threads": "simd_workers",
        "datasets/simd_threads": "simd_workers",
        "grain/simd_threads": "simd_threads",
        "caffe2/simd_threads": "simd_threads",
    },
    "parquet": {
        "tensorflow/stacks": "blocks",
        "torch/iter_batches": "iter_batches_workers",
        "torch/blocks_threads": "blocks_workers",
        "grain/blocks_threads": "row_groups",
        "datasets/arrow_format": "streaming",
        "datasets/blocks_threads": "blocks_workers",
        "caffe2/block_cursor": "cursor_per_thread",
    },
}
# A baseline's name may go on with ":WORKERS" and "@ENVIRONMENT".
_ENDING = re.compile(r"(:\d+)?(@\d+)?$")


@dataclass(frozen=True)
class Replacement:
    scenario: str
    name: str


def without_ending(name: str) -> str:
    return _ENDING.sub("", name)


def candidates(name: str, backends: Collection[str]) -> list[Replacement]:
    """List what stands for a name in each scenario. The name may lack its backend, and no `backends` means all."""
    stem = without_ending(name)
    # Such a name may be that of a plugin's pipeline.
    if "/" not in stem and not set(backends).issubset(BUILT_IN):
        return []
    found = []
    for scenario, rows in _REPLACEMENTS.items():
        for old, new in rows.items():
            backend, _, pipeline = old.partition("/")
            is_chosen = not backends or backend in backends
            if is_chosen and stem in (old, pipeline):
                found.append(Replacement(scenario, f"{backend}/{new}{name.removeprefix(stem)}"))
    return found


def successors(name: str, found: Collection[Replacement], scenarios: Collection[str]) -> list[str]:
    """Return the names that replace this one in these scenarios, or none if it still names a pipeline of theirs."""
    names = [each.name for each in found if each.scenario in scenarios]
    if any(name in (each, each.partition("/")[2]) for each in names):
        return []
    return list(dict.fromkeys(names))
