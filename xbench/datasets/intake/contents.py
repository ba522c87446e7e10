"""What a file's first bytes show, where no scenario recognises them."""

import re

import chardet

START_BYTES = 4096

# Offered more code pages, chardet takes many short Windows-1252 texts for one of them.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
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


def likeliest_encoding(sample: bytes) -> str:
    """Python's name for it. chardet names none for text with many control characters."""
    return chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"] or "utf-8"


def encoding_of(start: bytes) -> str | None:
    """The form of UTF-16 or UTF-32 that it is in, if any."""
    encoding = likeliest_encoding(start)
    return encoding if encoding.startswith(("utf-16", "utf-32")) else None


def is_text(start: bytes) -> bool:
    if b"\0" in start and (encoding := encoding_of(start)):
        start = start.decode(encoding, "ignore").encode()
        # An array of small 16-bit numbers passes for UTF-16 too, but has no lines or fields.
        if not re.search(rb"[\r\n,;\t]", start):
            return False
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    # Hive divides fields with Ctrl-A, and the items of lists and maps with Ctrl-B and Ctrl-C.
    separators = len(re.findall(rb"[\x01-\x03]", start)) if b"\x01" in start else 0
    if separators < 0.7 * len(start):
        controls -= separators
    return controls <= 1 + len(start) // 100


def foreign_format(start: bytes) -> str | None:
    """What a well-known kind of file is, and what to do with it."""
    for magic, advice in _FOREIGN.items():
        if start.startswith(magic):
            return advice
    return None
