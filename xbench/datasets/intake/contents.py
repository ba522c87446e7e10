"""What a file's first bytes show, where no scenario recognises them."""

import codecs
import re

START_BYTES = 4096

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_FOREIGN = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"ARROW1\0": "an Arrow file, which xbench does not read. Export it as CSV",
    b"SQLite format 3\0": "an SQLite database, which xbench does not read. Export a table as CSV",
    b"\x89HDF": "HDF5, which xbench does not read. Export it as CSV or TFRecord",
    b"\x93NUMPY": "a NumPy array. Write it with tofile(), and pass --record-bytes",
    b"%PDF-": "a PDF document. Give the data files alone",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run 'git lfs pull'",
}


def encoding_of(start: bytes) -> str | None:
    """The encoding that a byte order mark shows, or the zeros in every other byte of UTF-16."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    for encoding, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            text = start.decode(encoding, "ignore")
            if re.search("[\r\n,;\t]", text) and not re.search("[\x00-\x08\x0e-\x19]", text):
                return encoding
    return None


def is_text(start: bytes) -> bool:
    if encoding_of(start):
        return True
    control_characters = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    return control_characters <= 1 + len(start) // 100


def foreign_format(start: bytes) -> str | None:
    """What a well-known kind of file is, and what to do with it."""
    for magic, advice in _FOREIGN.items():
        if start.startswith(magic):
            return advice
    return None
