"""Inferring the fixed-length features of `tf.train.Example` records."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError

from xbench import limits
from xbench.datasets.intake.job import some
from xbench.errors import XbenchError
from xbench.formats.example import Example
from xbench.scenarios.stream.workload import Feature


class FeatureSurvey:
    def __init__(self) -> None:
        self._records = 0
        self._present: Counter[str] = Counter()
        # Each feature's kinds of list and their lengths. Two are enough to rule it out.
        self._shapes: defaultdict[str, set[tuple[str | None, int]]] = defaultdict(set)

    def see(self, path: str, records: Iterable[bytes]) -> None:
        for number, record in enumerate(records, 1):
            try:
                features = Example.FromString(record).features.feature
            except DecodeError:
                raise XbenchError(
                    f"{path}, record {number:,}: not a tf.train.Example. Pass --format tfrecord to read raw records."
                ) from None
            self._records += 1
            for name in features:
                self._see_feature(name, features[name])
            if len(self._shapes) > limits.COLUMNS:
                raise XbenchError(
                    f"{path}, record {number:,}: the features are past the limit of {limits.COLUMNS:,}. "
                    "Pass --format tfrecord to read raw records."
                )

    def _see_feature(self, name: str, feature: Any) -> None:
        kind = feature.WhichOneof("kind")
        # TensorFlow takes a feature with no list for an absent one, but refuses an empty list.
        if not kind:
            return
        self._present[name] += 1
        shapes = self._shapes[name]
        if len(shapes) < 2:
            shapes.add((kind, len(getattr(feature, kind).value)))

    def features(self, dataset: str, notes: list[str]) -> tuple[Feature, ...]:
        """Those that fit a batch, by name. The others get a note."""
        fitting: list[Feature] = []
        left_out: defaultdict[str, list[str]] = defaultdict(list)
        for name, shapes in sorted(self._shapes.items()):
            kind, length = next(iter(shapes))
            if len(shapes) > 1:
                left_out["whose type or length varies"].append(name)
            elif not length:
                left_out["that are always empty"].append(name)
            elif kind == "float_list":
                fitting.append(Feature(name, "float", length))
            elif kind == "int64_list" and self._present[name] == self._records:
                fitting.append(Feature(name, "int64", length))
            elif kind == "int64_list":
                left_out["of integers that some records lack"].append(name)
            elif length == 1:
                fitting.append(Feature(name, "bytes"))
            else:
                left_out["that hold several strings"].append(name)
        if not fitting:
            raise XbenchError(
                f"{dataset} has no tf.train.Example feature of one type and length in all its records. "
                "Pass --format tfrecord to read raw records."
            )
        for reason, names in left_out.items():
            notes.append(f"Left out features {reason}: {some(names)}.")
        return tuple(fitting)
