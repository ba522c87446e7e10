"""Telling which of the files are data, and of what format."""

import os
import re
import struct
from dataclasses import dataclass

from xbench import limits
from xbench.datasets.intake import compression, options
from xbench.datasets.intake.job import Source, counted, some, some_files
from xbench.datasets.intake.sources import Found
from xbench.datasets.intake.tables import delimiters, encodings
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError
from xbench.formats import tfrecord

_NEVER_DATA = re.compile(
    r"[._].*|~\$.*|.*(~|\.(crc|md5|sha\d*|md|rst))|(readme|licen[cs]e|copying|citation|(md5|sha\d+)sums?)(\.\w+)?"
    r"|thumbs\.db|desktop\.ini|lock\.mdb|.*-lock|dataset_info\.json",
    re.IGNORECASE | re.DOTALL,
)
# What is kept beside tables, records and databases, to describe or make them.
_COMPANION = re.compile(r".*\.(json|ya?ml|toml|xml|html|names|pbtxt|idx|index|py|ipynb|r|sh|pdf|png|jpe?g)", re.I)
_NOTES = re.compile(r".*\.(txt|log)", re.IGNORECASE)
_TABLE_NAME = re.compile(r".*\.[ct]sv(\.(gz|bz2|xz|zst))?", re.IGNORECASE | re.DOTALL)
_LEVELDB_PART = re.compile(r"CURRENT|MANIFEST-\d+|\d+\.(ldb|sst|log)")
_FOREIGN = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"PAR1\x15": "Parquet, which xbench does not read. Export it as CSV",
    b"ARROW1\0": "an Arrow file, which xbench does not read. Export it as CSV",
    b"SQLite format 3\0": "an SQLite database, which xbench does not read. Export a table as CSV",
    b"\x89HDF": "HDF5, which xbench does not read. Export it as CSV or TFRecord",
    b"\x93NUMPY": "a NumPy array. Write it with tofile(), and pass --record-bytes",
    b"\x89PNG": "an image. To time the listing of such files, pass --scenarios glob",
    b"\xff\xd8\xff": "an image. To time the listing of such files, pass --scenarios glob",
    b"%PDF-": "a PDF document. Give the data files alone",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run 'git lfs pull'",
}


@dataclass(frozen=True)
class Data:
    format: str
    sources: list[Source]
    notes: list[str]


def identify(found: Found, spec: DataSpec) -> Data:
    format, sources = _store_folder(found) or _loose_files(found, spec)
    if spec.format in ("lmdb", "leveldb") and format != spec.format:
        raise XbenchError(f"{spec.path} is not in the format {spec.format}: it looks like {format}. Drop --format.")
    if format in ("lmdb", "leveldb") and spec.format not in (None, format):
        raise XbenchError(f"{spec.path} is in the format {format}, not {spec.format}. Drop --format.")
    if format in ("lmdb", "minidb") and len(sources) > 1:
        raise _several([source.path for source in sources])
    if options.SCENARIOS[format] == "db" and sources[0].compression and format != "leveldb":
        raise XbenchError(f"{sources[0].path} is a database compressed with {sources[0].compression}. Unpack it.")
    used = {source.path for source in sources}
    own = ("lock.mdb", "LOCK", "LOG", "LOG.old") if format in ("lmdb", "leveldb") else ()
    passed = [path for path in (*found.paths, *found.unsearched) if path not in used and _name(path) not in own]
    notes = [f"Passed over {counted(len(passed), 'item')} without data: {some_files(passed)}."] if passed else []
    return Data(format, sources, notes)


def _name(path: str) -> str:
    return os.path.basename(path)


def _store_folder(found: Found) -> tuple[str, list[Source]] | None:
    """The database that is a folder, if there is one."""
    names = {path: _name(path) for path in found.paths}
    lmdbs = [path for path, name in names.items() if name == "data.mdb"]
    marks = r"CURRENT|MANIFEST-\d+|\d{6,}\.(ldb|sst)"
    leveldbs = sorted({os.path.dirname(path) for path, name in names.items() if re.fullmatch(marks, name)})
    if len(lmdbs) + len(leveldbs) > 1:
        raise _several([*map(os.path.dirname, lmdbs), *leveldbs])
    if lmdbs:
        return "lmdb", [compression.examine(lmdbs[0])]
    if not leveldbs:
        return None
    if found.named or os.path.join(leveldbs[0], "CURRENT") not in names:
        raise XbenchError(f"{found.name} is part of a LevelDB. Give its whole folder, with the file CURRENT.")
    parts = [path for path in names if os.path.dirname(path) == leveldbs[0] and _LEVELDB_PART.fullmatch(names[path])]
    return "leveldb", [compression.examine(path) for path in parts]


def _several(paths: list[str]) -> XbenchError:
    return XbenchError(f"There are {len(paths):,} databases here, and a run measures one. Give one of: {some(paths)}.")


def _loose_files(found: Found, spec: DataSpec) -> tuple[str, list[Source]]:
    paths = [path for path in found.paths if found.named or not _NEVER_DATA.fullmatch(_name(path))]
    starts = ((source, _start(source)) for source in map(compression.examine, paths))
    kinds = {source: _kind(start) for source, start in starts if start}
    if not kinds:
        cause = "it is empty" if found.named else f"its files are empty or hold no data ({some_files(found.paths)})"
        raise XbenchError(f"{spec.path} holds no records: {cause}.")
    wanted = options.implied_format(spec)
    kinds = _without_companions(kinds)
    sources, first = list(kinds), next(iter(kinds))
    if wanted == "fixed" or spec.format in ("text", "tfrecord", "example", "minidb"):
        return str(wanted), sources
    if wanted == "csv" and set(kinds.values()) <= {"text", "binary"}:
        return "csv", sources
    for source, kind in kinds.items():
        if kind in ("binary", "foreign"):
            raise _unknown(source, "tfrecord" in kinds.values())
        if kind != kinds[first]:
            raise XbenchError(
                f"{first.path} is {kinds[first]}, but {source.path} is {kind}. "
                "Give a pattern that matches files of one format, in quotes."
            )
    if kinds[first] != "text":
        return kinds[first], sources
    if wanted == "csv" or spec.scenario == "csv":
        return "csv", sources
    if spec.scenario == "stream":
        return "text", sources
    is_table = any(_TABLE_NAME.fullmatch(source.path) for source in sources) or delimiters.is_table(first)
    return "csv" if is_table else "text", sources


def _without_companions(kinds: dict[Source, str]) -> dict[Source, str]:
    """A suffix never decides a format, but among other data it can show that a file only describes them."""
    main = {s: kind for s, kind in kinds.items() if kind == "tfrecord" or not _COMPANION.fullmatch(s.path)}
    records = {s: kind for s, kind in main.items() if kind != "text" or not _NOTES.fullmatch(s.path)}
    if any(kind != "text" or _TABLE_NAME.fullmatch(source.path) for source, kind in records.items()):
        return records
    # Lines of JSON are data too, so among text the bulk decides.
    return main if 2 * sum(source.size for source in main) > sum(source.size for source in kinds) else kinds


def _start(source: Source) -> bytes:
    with compression.reading(source) as file:
        return file.read(4096)


def _kind(start: bytes) -> str:
    if tfrecord.is_header(start):
        return "tfrecord"
    # The magic number follows the first page's header, whose size depends on LMDB's version.
    if struct.pack("=I", 0xBEEFC0DE) in (start[12:16], start[16:20], start[24:28]):
        return "lmdb"
    if start.startswith(tuple(_FOREIGN)) or _is_tar(start):
        return "foreign"
    if _is_minidb(start):
        return "minidb"
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    return "text" if encodings.of_start(start) or controls <= 1 + len(start) // 100 else "binary"


def _is_minidb(start: bytes) -> bool:
    """It has no magic number, so the first lengths must be plausible."""
    if len(start) <= 8:
        return False
    key, value = struct.unpack_from("=ii", start)
    if not (0 < key < 2048 and 0 <= value <= limits.RECORD_BYTES):
        return False
    # A TFRecord whose first header is damaged would pass for a key with an empty value.
    return value > 0 or len(start) == 8 + key or (len(start) > 8 + key and _is_minidb(start[8 + key : 1024]))


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar" and b"\0" in start[:257]


def _unknown(source: Source, among_tfrecords: bool) -> XbenchError:
    start = _start(source)
    if _is_tar(start):
        return XbenchError(f"{source.path} is a tar archive. Unpack it.")
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            return XbenchError(f"{source.path} is {what}.")
    if among_tfrecords or "tfrec" in _name(source.path):
        return XbenchError(
            f"{source.path}, offset 0: no sound TFRecord header. Write the file again, or leave it out with a pattern."
        )
    return XbenchError(
        f"{source.path} is binary, and starts like no format that xbench knows, or is damaged at offset 0. "
        "For records of one length, pass --record-bytes; otherwise name the format with --format."
    )
