"""The base class that counts and hashes a batch, whatever containers it comes in. It imports no framework."""

from collections.abc import Iterator, Sequence
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from xbench.core import records
from xbench.core.records import Aliases, Hashes
from xbench.core.workloads.base import Work

_ALLOWED = "a tensor, a NumPy or Arrow array, or a list of str or bytes"

# Tensors of numbers are alike in every library. Text, bytes and lists end in these, which take unlike work to make.
STRING_TENSORS = "string tensors"
NUMPY_OBJECTS = "NumPy arrays of text or objects"
ARROW_ARRAYS = "Arrow arrays"
PYTHON_LISTS = "Python lists"
UNLIKE_CONTAINERS = (STRING_TENSORS, NUMPY_OBJECTS, ARROW_ARRAYS, PYTHON_LISTS)


class Malformed(Exception):
    """A batch does not have its scenario's form. The message says how."""


class Batches(Generic[Work]):
    """A scenario's form of batch. A subclass defines `count` and `hashes`, with the help of the other methods."""

    def __init__(self, work: Work, aliases: Aliases = ()) -> None:
        self.work = work
        self.aliases = aliases
        # These record the kinds of container met so far, in order, and the addresses of their memory.
        self.containers: dict[str, None] = {}
        self.addresses: list[int] = []

    def count(self, batch: Any) -> int:
        """Count the records in a batch.

        This runs inside the timing loop, so it must be quick. An exported file has a copy, so it uses only `self.work`.
        """
        return len(batch)

    def hashes(self, batch: Any) -> Hashes:
        """Return a hash for each record, or raise `Malformed`."""
        raise NotImplementedError

    def evidence(self) -> object:
        """Return whatever else the scenario's own proofs need to know of the hashed batches. It is pickled."""
        return None

    def items(self, container: Any, what: str) -> list[Any]:
        """Return the items of a container that has one for each record. `what` names the container in an error."""
        if type(container) in (list, tuple):
            self.containers[PYTHON_LISTS] = None
            return list(container)
        if type(container).__module__.startswith("pyarrow") and hasattr(container, "null_count"):
            return self._arrow_items(container)
        array = self.array(container)
        if array is None:
            found = f"a {_type_name(container)}"
        elif array.ndim == 1:
            return list(array.tolist())
        elif array.ndim == 2 and array.dtype == np.uint8:
            return [row.tobytes() for row in array]
        else:
            found = f"an array of shape {list(array.shape)}"
        raise Malformed(f"{what} must be {_ALLOWED}, with an item for each record, not {found}")

    def array(self, container: Any) -> NDArray[Any] | None:
        """Return any library's tensor as a NumPy array, or None if the container is not a tensor."""
        packages = [kind.__module__.partition(".")[0] for kind in type(container).__mro__]
        frameworks = [package for package in packages if package in ("tensorflow", "torch")]
        if isinstance(container, np.ndarray):
            kind = "NumPy arrays"
            array = np.asarray(container)
        elif frameworks and hasattr(container, "numpy"):
            kind = f"{frameworks[0]} tensors"
            array = np.asarray(container.numpy())
        elif hasattr(container, "__dlpack__") and hasattr(container, "__len__") and packages[0] != "pyarrow":
            kind = f"{packages[0]} tensors"
            array = np.from_dlpack(container)
        else:
            return None
        if array.dtype.kind in "OSUT":
            kind = NUMPY_OBJECTS if isinstance(container, np.ndarray) else STRING_TENSORS
        self.containers[kind] = None
        if array.size:
            self.addresses.append(array.__array_interface__["data"][0])
        return array

    def row_hashes(self, batch: Any, numeric_columns: int, text_columns: int, na: str = "") -> Hashes:
        """Hash the rows of a batch that is a pair of a float32 matrix and text columns."""
        matrix, columns = pair(batch, "(numbers, texts)")
        numbers = self._matrix(matrix)
        texts = self._text_columns(columns)
        if (numbers.shape[1], len(texts)) != (numeric_columns, text_columns):
            raise Malformed(
                f"a batch has {numbers.shape[1]} numeric and {len(texts)} text columns, "
                f"but the data has {numeric_columns} and {text_columns}"
            )
        if any(len(column) != len(numbers) for column in texts):
            raise Malformed("a batch's text columns and its matrix differ in length")
        text_hashes = [records.hash_text(column, na) for column in texts]
        return records.hash_rows(numbers, text_hashes, self.aliases)

    def _matrix(self, container: Any) -> records.Matrix:
        numbers = self.array(container)
        if numbers is None:
            found = f"a {_type_name(container)}"
        elif numbers.ndim == 2 and numbers.dtype == np.float32:
            return numbers
        else:
            found = f"{numbers.dtype} of shape {list(numbers.shape)}"
        raise Malformed(f"numbers must be a float32 matrix [records, numeric columns], even of no columns, not {found}")

    def _text_columns(self, container: Any) -> list[list[bytes]]:
        if isinstance(container, Iterator | str | bytes | dict) or not hasattr(container, "__len__"):
            raise Malformed(f"texts must be a sequence of text columns, not a {_type_name(container)}")
        # An Arrow table keeps its columns in an attribute.
        columns = getattr(container, "columns", container)
        return [as_bytes(self.items(column, "a text column"), missing=b"") for column in columns]

    def _arrow_items(self, container: Any) -> list[Any]:
        self.containers[ARROW_ARRAYS] = None
        for chunk in getattr(container, "chunks", [container]):
            self.addresses += [buffer.address for buffer in chunk.buffers() if buffer]
        return list(container.to_pylist())


def pair(batch: Any, shape: str) -> tuple[Any, Any]:
    """Unpack a batch that must be a pair. `shape` describes the pair in an error."""
    if not isinstance(batch, tuple | list):
        raise Malformed(f"a batch must be the pair {shape}, not a {_type_name(batch)}")
    if len(batch) != 2:
        raise Malformed(f"a batch must be the pair {shape}, not a {_type_name(batch)} of {len(batch)}")
    return batch[0], batch[1]


def as_bytes(items: Sequence[Any], missing: bytes | None = None) -> list[bytes]:
    """Convert strings to bytes. None becomes `missing`, or is refused if that is not given."""
    if set(map(type, items)) <= {bytes}:
        return list(items)
    return [_one_as_bytes(item, missing) for item in items]


def _one_as_bytes(item: Any, missing: bytes | None) -> bytes:
    # Only exact types pass, since a subclass could put off its work until it is read.
    if type(item) in (str, np.str_):
        return bytes(item.encode(errors="surrogateescape"))
    if type(item) in (bytes, bytearray, np.bytes_):
        return bytes(item)
    if item is None and missing is not None:
        return missing
    raise Malformed(
        f"a record is a {_type_name(item)}, not bytes or str; lazy handles and views don't count as delivered"
    )


def _type_name(value: object) -> str:
    return type(value).__qualname__
