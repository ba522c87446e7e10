"""The forms that a batch may take, and the hash of each record in one. It imports no framework."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from xbench import records
from xbench.records import Aliases, Hashes
from xbench.trial.messages import Failure
from xbench.workloads import AnyWorkload

_ALLOWED = "a tensor, a NumPy or Arrow array, or a list of str or bytes"
_BYTES, _TEXTS = (bytes, bytearray, np.bytes_), (str, np.str_)


@dataclass
class Reader:
    """Opens batches, and notes the containers that they came in and where their memory lies."""

    work: AnyWorkload
    aliases: Aliases
    containers: dict[str, None] = field(default_factory=dict)
    addresses: list[int] = field(default_factory=list)

    def paths(self, batch: Any) -> Hashes:
        root = os.fsencode(getattr(self.work, "root", "")).rstrip(b"/") + b"/"
        names = [os.fspath(name) if isinstance(name, os.PathLike) else name for name in self._items(batch, "a batch")]
        return records.hash_blobs([os.path.normpath(name.removeprefix(root)) for name in _encoded(names)])

    def blobs(self, batch: Any) -> Hashes:
        return records.hash_blobs(_encoded(self._items(batch, "a batch")))

    def pairs(self, batch: Any) -> Hashes:
        keys, values = (_encoded(self._items(each, "a column")) for each in _pair(batch, "(keys, values)"))
        if len(keys) != len(values):
            raise _bad(f"a batch has {len(keys)} keys but {len(values)} values")
        return records.hash_pairs(keys, values)

    def rows(self, batch: Any) -> Hashes:
        matrix, columns = _pair(batch, "(numbers, texts)")
        numbers = self._array(matrix)
        if numbers is None or numbers.ndim != 2 or numbers.dtype != np.float32:
            found = f"a {_name(matrix)}" if numbers is None else f"{numbers.dtype} of shape {list(numbers.shape)}"
            raise _bad(f"numbers must be a float32 matrix [records, numeric columns], even of no columns, not {found}")
        if isinstance(columns, Iterator | str | bytes | dict) or not hasattr(columns, "__len__"):
            raise _bad(f"texts must be a sequence of text columns, not a {_name(columns)}")
        texts = [_encoded(self._items(each, "a text column"), b"") for each in getattr(columns, "columns", columns)]
        if (found_shape := (numbers.shape[1], len(texts))) != (shape := _widths(self.work)):
            raise _bad(
                "a batch has {} numeric and {} text columns, but the data has {} and {}".format(*found_shape, *shape)
            )
        if any(len(column) != len(numbers) for column in texts):
            raise _bad("a batch's text columns and its matrix differ in length")
        na = getattr(self.work, "na", "")
        return records.hash_rows(numbers, [records.hash_text(column, na) for column in texts], self.aliases)

    def _array(self, container: Any) -> np.ndarray[Any, Any] | None:
        homes = [kind.__module__.partition(".")[0] for kind in type(container).__mro__]
        home = next((each for each in homes if each in ("tensorflow", "torch")), None)
        if isinstance(container, np.ndarray):
            kind, array = "NumPy arrays", np.asarray(container)
        elif home and hasattr(container, "numpy"):
            kind, array = f"{home} tensors", np.asarray(container.numpy())
        elif hasattr(container, "__dlpack__") and hasattr(container, "__len__") and homes[0] != "pyarrow":
            kind, array = f"{homes[0]} tensors", np.from_dlpack(container)
        else:
            return None
        self.containers[kind] = None
        if array.size:
            self.addresses.append(array.__array_interface__["data"][0])
        return array

    def _items(self, container: Any, what: str) -> list[Any]:
        if type(container) in (list, tuple):
            self.containers["Python lists"] = None
            return list(container)
        if type(container).__module__.startswith("pyarrow") and hasattr(container, "null_count"):
            self.containers["Arrow arrays"] = None
            chunks = getattr(container, "chunks", [container])
            self.addresses += [buffer.address for chunk in chunks for buffer in chunk.buffers() if buffer]
            return list(container.to_pylist())
        array = self._array(container)
        if array is not None and array.ndim == 2 and array.dtype == np.uint8:
            return [row.tobytes() for row in array]
        if array is None or array.ndim != 1:
            found = f"a {_name(container)}" if array is None else f"an array of shape {list(array.shape)}"
            raise _bad(f"{what} must be {_ALLOWED}, with an item for each record, not {found}")
        return list(array.tolist())


@dataclass(frozen=True)
class Form:
    hashes: Callable[[Reader, Any], Hashes]
    paired: bool


FORMS = {
    "paths": Form(Reader.paths, paired=False),
    "blobs": Form(Reader.blobs, paired=False),
    "pairs": Form(Reader.pairs, paired=True),
    "rows": Form(Reader.rows, paired=True),
}


def _widths(work: AnyWorkload) -> tuple[int, int]:
    """How many numeric and text columns the data has."""
    parts = [*getattr(work, "columns", ()), *getattr(work, "features", ())]
    texts = sum(part.type in ("text", "bytes") for part in parts)
    return sum(getattr(part, "length", 1) for part in parts) - texts, texts


def _pair(batch: Any, shape: str) -> tuple[Any, Any]:
    if not isinstance(batch, tuple | list) or len(batch) != 2:
        size = f" of {len(batch)}" if isinstance(batch, tuple | list) else ""
        raise _bad(f"a batch must be the pair {shape}, not a {_name(batch)}{size}")
    return batch[0], batch[1]


def _encoded(items: list[Any], missing: bytes | None = None) -> list[bytes]:
    """Exact types only: a subclass could put off its work until it is read."""

    def one(item: Any) -> bytes:
        if type(item) in _TEXTS:
            return bytes(item.encode(errors="surrogateescape"))
        if type(item) in _BYTES:
            return bytes(item)
        if item is None and missing is not None:
            return missing
        raise _bad(f"a record is a {_name(item)}, not bytes or str; lazy handles and views don't count as delivered")

    return items if set(map(type, items)) <= {bytes} else list(map(one, items))


def _name(value: object) -> str:
    return type(value).__qualname__


def _bad(reason: str) -> Failure:
    return Failure("wrong", reason)
