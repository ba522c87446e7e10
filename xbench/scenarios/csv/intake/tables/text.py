"""A table's bytes as UTF-8, whatever they were saved in."""

import codecs
import re
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from xbench import limits
from xbench.datasets.intake import compression, contents
from xbench.datasets.intake.job import Meter, Source
from xbench.errors import XbenchError


def chunks(
    source: Source, asked: str | None, size: int, changes: set[str], meter: Meter | None = None
) -> Generator[bytes, None, None]:
    """Chunks of about `size` bytes. What had to be changed is added to `changes`."""
    line = 1
    with compression.reading(source, meter) as file:
        chunk = file.read(size)
        if not asked and b"\0" in chunk[: contents.START_BYTES]:
            asked = contents.encoding_of(chunk[: contents.START_BYTES])
        # ASCII reads the same in UTF-8 and Windows-1252, so only what follows it can tell them apart.
        while not asked and chunk and chunk.isascii():
            yield chunk
            line += line_feeds(chunk)
            chunk = file.read(size)
        if not chunk:
            return
        encoding = codecs.lookup(asked or contents.likeliest_encoding(_past_ascii(chunk))).name.removesuffix("-sig")
        if encoding != "utf-8":
            name = encoding.replace("utf", "UTF").replace("cp125", "Windows-125")
            changes.add(f"The text was converted from {name} to UTF-8. If that is the wrong encoding, pass --encoding.")
        decoder = codecs.getincrementaldecoder(encoding)()
        while chunk:
            following = file.read(size)
            try:
                text = decoder.decode(chunk, final=not following)
            except UnicodeError as error:
                raise _undecodable(source, line, encoding, error) from None
            if line == 1 and text.startswith("\ufeff"):
                changes.add("The byte order mark was removed.")
                text = text.lstrip("\ufeff")
            chunk = text.encode()
            yield chunk
            line += line_feeds(chunk)
            chunk = following


def line_feeds(chunk: bytes) -> int:
    # Several times as fast as bytes.count.
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))


def lines(chunks: Iterable[bytes], path: str) -> Iterator[str]:
    """Lines with their ends, which are LF, CRLF or CR."""
    begun: list[bytes] = []
    for chunk in chunks:
        begun.append(chunk)
        if b"\n" in chunk or b"\r" in chunk:
            # The last line may go on, if only by the LF of a CRLF.
            *whole, last = b"".join(begun).splitlines(keepends=True)
            begun = [last]
            yield from map(bytes.decode, whole)
        if sum(map(len, begun)) > limits.RECORD_BYTES:
            raise XbenchError(
                f"{path}: a line is past the limit of {limits.RECORD_BYTES:,} bytes. If it is no table, pass --format."
            )
    yield from map(bytes.decode, b"".join(begun).splitlines(keepends=True))


def without(first_lines: list[str], chunks: Iterable[bytes]) -> Iterator[bytes]:
    skip = len("".join(first_lines).encode())
    for chunk in chunks:
        if skip < len(chunk):
            yield chunk[skip:]
        skip = max(0, skip - len(chunk))


def _past_ascii(chunk: bytes) -> bytes:
    start = re.split(rb"[\x80-\xff]", chunk, maxsplit=1)[0]
    offset = len(start) - len(start) % contents.START_BYTES
    return chunk[offset : offset + 2 * contents.START_BYTES]


def _undecodable(source: Source, line: int, encoding: str, error: UnicodeError) -> XbenchError:
    cause = str(error)
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].count(b"\n")
        cause = f"the byte 0x{error.object[error.start]:02x} is not valid {encoding}"
    return XbenchError(
        f"{source.path}, line {line:,}: {cause}. "
        "Name the file's encoding with --encoding (cp1252, cp1251, shift_jis...), or mend that line."
    )
