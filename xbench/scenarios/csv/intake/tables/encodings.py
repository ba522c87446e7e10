"""A table's bytes as UTF-8, whatever they were saved in."""

import codecs
import re
from collections.abc import Generator

import numpy as np

from xbench.datasets.intake import compression, contents
from xbench.datasets.intake.job import Meter, Source
from xbench.errors import XbenchError


def as_utf8(
    source: Source, asked: str | None, size: int, changes: set[str], meter: Meter | None = None
) -> Generator[bytes, None, None]:
    """Chunks of about `size` bytes. What had to be changed is added to `changes`."""
    with compression.reading(source, meter) as file:
        chunk = file.read(size)
        shown = contents.encoding_of(chunk[:4096])
        encoding = codecs.lookup(asked or shown or "utf-8").name.removesuffix("-sig")
        decoder = codecs.getincrementaldecoder(encoding)()
        # While all is ASCII, a switch to Windows-1252 changes nothing that has been read.
        may_switch, lines, first = not asked and not shown, 0, True
        while True:
            if encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]:
                data = chunk
            else:
                try:
                    data = decoder.decode(chunk, final=not chunk).encode()
                except UnicodeDecodeError as error:
                    if not (may_switch and _is_western(error.object)):
                        raise _undecodable(source, encoding, lines, error) from None
                    encoding, decoder = "Windows-1252", codecs.getincrementaldecoder("cp1252")()
                    data = decoder.decode(error.object).encode()
                except UnicodeError as error:
                    raise XbenchError(f"{source.path} is not in {encoding}: {error}. Check --encoding.") from None
                may_switch = may_switch and data.isascii()
            while first and data.startswith(codecs.BOM_UTF8):
                changes.add("The byte order mark was removed.")
                data = data.removeprefix(codecs.BOM_UTF8)
            if encoding != "utf-8":
                doubt = "" if asked or shown else " If that is the wrong encoding, pass --encoding."
                changes.add(f"The text was converted from {encoding.replace('utf', 'UTF')} to UTF-8.{doubt}")
            if data:
                yield data
            if not chunk:
                return
            lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            chunk, first = file.read(size), False


def _is_western(data: bytes) -> bool:
    """Whether it reads as Windows-1252: not damaged UTF-8, nor a script whose every letter is a high byte."""
    text = data.decode("utf-8", "replace")
    invalid = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    in_words = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", data)))
    return valid < invalid and in_words < invalid / 4 and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", data)


def _undecodable(source: Source, encoding: str, lines: int, error: UnicodeDecodeError) -> XbenchError:
    line = lines + error.object[: error.start].count(b"\n") + 1
    return XbenchError(
        f"{source.path}, line {line:,}: the byte 0x{error.object[error.start]:02x} is not valid {encoding}. "
        "Name the file's encoding with --encoding (cp1252, cp1251, shift_jis...), or mend that line."
    )
