"""Tables that give images their labels, such as Hugging Face's metadata.jsonl or a labels.csv."""

import codecs
import csv
import io
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from xbench.datasets.intake.image_files import is_named_as_image

Row = dict[str, Any]

# These are raised by a file that is no table, is not UTF-8, or is too large a document to parse.
ERRORS = (ValueError, OSError, MemoryError, RecursionError, csv.Error, pa.ArrowException)

_TABLE = re.compile(
    r".*\.(csv|tsv|jsonl|parquet)|(.*[_.-])?(labels?|gt|metadata|annotations?|list|train|val|test)\.(json|txt)"
    r"|(.*[_.-])?(coco|instances|annotations?)([_.-].*)?\.json|(result|valid|(train|val|test)\d+)\.json",
    re.IGNORECASE,
)
_NAME_COLUMN = re.compile(r"(image|img|file)?[_ ]?(id|name|path)?|key", re.IGNORECASE)
# pandas writes whole numbers with a fraction if any in their column is missing.
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_LABEL_KEYS = (
    *("label", "labels", "class", "cls", "target", "category", "fine_label"),
    *("class_name", "class_id", "label_name", "label_id", "category_id", "image/class/label", "image/label"),
)


def is_table(path: str) -> bool:
    return bool(_TABLE.fullmatch(os.path.basename(path)))


def open_file(path: str) -> BinaryIO:
    return open(path, "rb")


def label_key(keys: Collection[str], wanted: str | None) -> str | None:
    """Return the wanted key if it is there. If none is wanted, return the first that usually holds a label."""
    if wanted:
        return wanted if wanted in keys else None
    by_lower_case = {key.lower(): key for key in keys}
    return next((by_lower_case[key] for key in _LABEL_KEYS if key in by_lower_case), None)


def label_of(value: object) -> str | None:
    """Return a value as a label, or None if it is missing or is not a single one."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str | int | float):
        return None
    label = str(value).strip()
    if label in ("", "nan", "NaN"):
        return None
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else label


def named_rows(path: str, file: BinaryIO, encoding: str | None, *, or_first: bool = False) -> Iterator[tuple[str, Row]]:
    """Yield each row's image and its other cells. If no column names images, take the first or yield nothing."""
    column = None
    for row in _rows(path.lower(), file, encoding):
        if not isinstance(row, dict):
            return
        column = column or _name_column(row)
        if not column and or_first:
            column = next(filter(None, row), None)
        if not column:
            return
        name = str(row.pop(column, "")).strip()
        yield name.replace("\\", "/"), row


def _name_column(row: Row) -> str | None:
    """Return the column that holds an image's file name, or else one that is called as such columns are."""
    for column, value in row.items():
        if isinstance(value, str) and is_named_as_image(value.strip()) and "://" not in value:
            return column
    return next(filter(_NAME_COLUMN.fullmatch, filter(None, row)), None)


def _rows(path: str, file: BinaryIO, encoding: str | None) -> Iterator[Any]:
    if path.endswith(".parquet"):
        table = pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
        columns = [field.name for field in table.schema_arrow if not pa.types.is_struct(field.type)]
        for block in table.iter_batches(64, columns=columns):
            yield from block.to_pylist()
        return
    is_utf_8 = codecs.lookup(encoding or "utf-8").name == "utf-8"
    text = io.TextIOWrapper(file, "utf-8-sig" if is_utf_8 else encoding, newline="")
    if path.endswith(".jsonl"):
        yield from map(json.loads, filter(str.strip, text))
    elif path.endswith(".json"):
        yield from _json_rows(json.load(text, object_hook=_without_outlines))
    else:
        yield from _delimited_rows(text)


def _without_outlines(item: Row) -> Row:
    """Drop the polygons of a COCO annotation, which would take most of the memory."""
    if "image_id" in item:
        item.pop("segmentation", None)
    return item


def _coco_rows(document: Row) -> Iterator[Row]:
    """Yield each image of a COCO file with the categories of its annotations, or with no label if it is captions."""
    try:
        names = {category["id"]: category["name"] for category in document.get("categories", [])}
        categories = defaultdict(set)
        for annotation in document["annotations"]:
            if "category_id" in annotation:
                category = annotation["category_id"]
                categories[annotation["image_id"]].add(names.get(category, category))
        for image in document["images"]:
            cells = {"label": list(categories[image["id"]])} if categories else {}
            yield {"file": image["file_name"]} | cells
    except (KeyError, TypeError) as error:
        raise ValueError(f"it breaks COCO's format, at {error}") from None


def _json_rows(document: Any) -> Iterator[Any]:
    """Yield the rows of a list of objects, of a COCO file, or of an object whose keys are the images' names."""
    if isinstance(document, list):
        yield from document
    elif isinstance(document, dict) and {"images", "annotations"} <= document.keys():
        yield from _coco_rows(document)
    elif isinstance(document, dict):
        for name, value in document.items():
            cells = value if isinstance(value, dict) else {"label": value}
            yield {"file": name} | cells


def _delimited_rows(lines: Iterator[str]) -> Iterator[Row]:
    first_line = next(lines, "")
    delimiter = next((mark for mark in "\t,;" if mark in first_line), " ")
    rows = filter(None, csv.reader(chain([first_line], lines), delimiter=delimiter, skipinitialspace=True))
    first = next(rows, [])
    header = [cell.strip() for cell in first]
    if any(map(is_named_as_image, header)):
        # A list without a header, as Caffe's is, has a label if it has one other column.
        other = "label" if len(header) == 2 else ""
        header = ["file" if is_named_as_image(cell) else other for cell in header]
        rows = filter(None, chain([first], rows))
    for row in rows:
        yield dict(zip(header, row, strict=False))


@dataclass(slots=True)
class _Entry:
    label: str | None
    table: str
    is_taken: bool = False


class LabelTables:
    """The labels in all of a dataset's tables, by the names that the tables give the images."""

    def __init__(self, key: str | None, encoding: str | None) -> None:
        self.key = key
        self.encoding = encoding
        # These tables have given some image its label.
        self.used: set[str] = set()
        # These are the columns of the tables that name images, but have no column of labels.
        self.other_keys: list[str] = []
        # This is a table that gives a label to an image's file, and that file's name.
        self.example: tuple[str, str] | None = None
        self._entries: dict[str, _Entry] = {}

    def add(self, path: str, file: BinaryIO, *, is_named: bool = False) -> None:
        """Read a table. If the user named it, a lone column beside the images' names holds the labels."""
        for name, row in named_rows(path, file, self.encoding, or_first=True):
            column = label_key(row, self.key)
            if is_named and len(row) == 1:
                (column,) = row
            if column is None:
                self.other_keys = list(filter(None, row))
                continue
            entry = _Entry(label_of(row[column]), path)
            if entry.label and is_named_as_image(name):
                self.example = path, name
            full_name = os.path.normpath(os.path.join(os.path.dirname(path), name))
            known = self._entries.setdefault(full_name, entry)
            if known.label != entry.label:
                known.label = None
            # A name may leave out folders, or start with those of another machine.
            for tail in _tails(os.path.normpath(name)):
                self._entries.setdefault(tail, known)

    def take(self, path: str) -> str | None:
        """Return an image's label, from the row that names the most of its path. A row serves only one image."""
        if not self._entries:
            return None
        for tail in _tails(path):
            entry = self._entries.get(tail) or self._entries.get(os.path.splitext(tail)[0])
            if entry and not entry.is_taken:
                entry.is_taken = True
                self.used.add(entry.table)
                return entry.label
            if entry:
                break
        return None


def _tails(path: str) -> list[str]:
    """Return a/b/c, b/c and c, for a/b/c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
