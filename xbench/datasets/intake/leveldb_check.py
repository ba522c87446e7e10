"""Reading a LevelDB with its checksums verified, and finding the place of any damage, which LevelDB does not tell."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from xbench import limits
from xbench.errors import XbenchError
from xbench.formats import leveldb
from xbench.formats.files import Damaged
from xbench.formats.stores import Pair
from xbench.formats.tfrecord import masked_crc

_LOG_BLOCK_BYTES = 2**15
_LOG_HEADER = struct.Struct("<4sHB")
_LOG_BEGUN = (2, 3)  # The first and the middle pieces of a record.
_TABLES = r"\d+\.(ldb|sst)"
_FOOTER_BYTES = 48
_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_SNAPPY = 1


@contextmanager
def records(path: str, *, whole: bool) -> Iterator[Iterator[Pair]]:
    """With `whole`, every block of every table is checked first; otherwise, their indexes alone."""
    # LevelDB takes a log that is cut short for the trace of a crash, and drops its last records without a word.
    _check_files(path, r"\d+\.log|MANIFEST-\d+", os.listdir(path), _check_log)
    try:
        with closing(leveldb.Store(path)) as store:
            # An iterator can end early at a damaged table, with no error. Opening has cleared out the obsolete ones.
            _check_files(path, _TABLES, os.listdir(store.scratch.name), partial(_check_table, whole=whole))
            yield iter(store.db.iterator(verify_checksums=True, fill_cache=False))
    except Exception as error:
        # plyvel is optional, so its exceptions can't be named here.
        if "plyvel" not in type(error).__module__:
            raise
        _check_files(path, _TABLES, os.listdir(path), partial(_check_table, whole=True))
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause = re.sub(r"/\S*xbench-leveldb-\w+/", "", said)
        raise XbenchError(f"{path} can't be read ({cause}). Copy or write the database again.") from None


def _check_files(folder: str, pattern: str, names: list[str], check: Callable[[BinaryIO], None]) -> None:
    for name in sorted(names):
        if re.fullmatch(pattern, name) and (path := Path(folder, name)).exists():
            with path.open("rb") as file:
                try:
                    check(file)
                except Damaged as error:
                    raise XbenchError(f"{path}, {error}. Copy or write the database again.") from None


def _check_log(file: BinaryIO) -> None:
    offset, kind = 0, 0
    while block := file.read(_LOG_BLOCK_BYTES):
        at = 0
        # Zeros fill a block's last bytes, and the space that a writer took in advance.
        while any(header := block[at : at + _LOG_HEADER.size]):
            crc, length, kind = _LOG_HEADER.unpack(header.ljust(_LOG_HEADER.size, b"\0"))
            end = at + _LOG_HEADER.size + length
            if len(block) < end <= _LOG_BLOCK_BYTES:
                raise Damaged(offset + at, "the file ends inside a record")
            if masked_crc(block[at + _LOG_HEADER.size - 1 : end]) != crc:
                raise Damaged(offset + at, "a record fails its checksum")
            at = end
        offset += len(block)
    if kind in _LOG_BEGUN:
        raise Damaged(offset, "the file ends inside a record")


def _check_table(file: BinaryIO, *, whole: bool) -> None:
    size = file.seek(0, 2)
    file.seek(max(0, size - _FOOTER_BYTES))
    footer = file.read()
    if len(footer) < _FOOTER_BYTES or not footer.endswith(_TABLE_MAGIC):
        raise Damaged(size, "the table lacks its footer, so it is probably cut short")
    (_, _, start, length), _ = _varints(footer, 0, 4)
    index, packing = _block(file, start, length, size)
    if not whole or packing not in (0, _SNAPPY):
        return
    if packing == _SNAPPY:
        index = pa.decompress(index, _varints(index, 0, 1)[0][0], "snappy", asbytes=True)
    at, end = 0, len(index) - 4 * (1 + int.from_bytes(index[-4:], "little"))
    while at < end:
        (_, key_bytes, _), at = _varints(index, at, 3)
        (start, length), at = _varints(index, at + key_bytes, 2)
        _block(file, start, length, size)


def _block(file: BinaryIO, start: int, length: int, size: int) -> tuple[bytes, int]:
    """A table's block, and the number of its compression."""
    if start + length + 5 > size or length > 2 * limits.RECORD_BYTES:
        raise Damaged(size - _FOOTER_BYTES, "the footer points outside the file")
    file.seek(start)
    block = file.read(length + 1)
    if masked_crc(block) != file.read(4):
        raise Damaged(start, "a block fails its checksum")
    return block[:-1], block[-1]


def _varints(data: bytes, at: int, count: int) -> tuple[list[int], int]:
    """So many numbers of seven bits a byte, and where they end."""
    numbers = []
    for _ in range(count):
        number = 0
        for shift, byte in enumerate(data[at : at + 10]):
            number |= (byte & 0x7F) << 7 * shift
            at += 1
            if byte < 0x80:
                break
        numbers.append(number)
    return numbers, at
