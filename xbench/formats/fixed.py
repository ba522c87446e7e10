"""Records of one length, back to back."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from xbench.formats.files import BLOCK_BYTES, Damaged


def read(file: BinaryIO, record_bytes: int) -> Iterator[list[bytes]]:
    """The records, a block's worth at a time."""
    offset = 0
    while block := file.read(max(1, BLOCK_BYTES // 4 // record_bytes) * record_bytes):
        offset += len(block)
        if spare := len(block) % record_bytes:
            raise Damaged(offset - spare, f"the last record has {spare} of its {record_bytes} bytes")
        # Unlike "S", the void type keeps trailing NULs.
        yield [block] if len(block) == record_bytes else np.frombuffer(block, f"V{record_bytes}").tolist()


def write(file: BinaryIO, records: Iterable[bytes]) -> None:
    file.write(b"".join(records))
