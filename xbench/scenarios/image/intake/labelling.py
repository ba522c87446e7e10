"""Finding each image's label: in its side file, in a table, or in its folder's name."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

from xbench.core.errors import XbenchError
from xbench.core.words import counted
from xbench.datasets.intake import sources
from xbench.datasets.intake.job import Job, some, some_files
from xbench.formats import tar
from xbench.scenarios.image.intake import label_tables, layout
from xbench.scenarios.image.intake.survey import ImageFile, Labels, lacks_label

# --labels takes these two words, besides a file or a key.
NONE = "none"
FOLDERS = "folders"

# A larger side file holds something else than a label, and is never read.
_MOST_SIDE_BYTES = 2**22


def stems(name: str) -> Iterator[str]:
    """Yield what a side file of this image may be named after, longest first: a.b.jpg, a.b and a."""
    while "." in os.path.basename(name):
        yield name
        name = name.rpartition(".")[0]
    yield name


def side_labels(labels: Mapping[str, str | None], images: Iterable[str]) -> dict[str, str | None]:
    """Return the stems that side files are named after, each with any label. A .cls counts before a .json."""
    image_stems = {stem for image in images for stem in stems(image)}
    sides: dict[str, str | None] = {}
    for name, label in labels.items():
        stem, suffix = os.path.splitext(name)
        if label and stem not in image_stems:
            # WebDataset's suffixes may have two parts, as in 1.output.cls beside 1.input.jpg.
            stem = re.sub(r"\.[A-Za-z_]+$", "", stem)
        if suffix and (not sides.get(stem) or (label and suffix.lower() != ".json")):
            sides[stem] = label
    return sides


def require_images(labels: Mapping[str, str | None], images: Iterable[str], place: str = "") -> None:
    """Refuse a .cls whose sample has no image, since that record would be lost."""
    keys = set(map(tar.key_of, images))
    for name, label in labels.items():
        if label and name.lower().endswith(".cls") and tar.key_of(name) not in keys:
            raise XbenchError(
                f"{place}{name} labels a sample with no image that Pillow reads. Add or convert its image, or remove "
                "the sample. To measure the images that there are, pass --labels none."
            )


def unlabelled(job: Job, images: int, keys: Sequence[str] = ()) -> Labels:
    """Label every image 0, with a note. Raise XbenchError if --labels asked for labels, which were not found."""
    hint = f" These keys were found: {some(keys, 10)}." if keys else ""
    if job.spec.labels == NONE:
        job.notes.append("Each image has the label 0 (--labels none).")
    elif job.spec.labels:
        raise XbenchError(
            f"--labels {job.spec.labels} labels none of the images of {job.name}. Give a key or column that they have, "
            f"or a table with a column of their file names and one called label.{hint}"
        )
    else:
        job.notes.append(f"The images come with no label, so each has the label 0. To give some, pass --labels.{hint}")
    return Labels([0] * images)


def of_records(job: Job, labelled: Sequence[tuple[str, str | None]], keys: Sequence[str]) -> Labels:
    """Number the labels of records that hold their own. Each comes with its place, and `keys` are a record's fields."""
    if not labelled:
        raise XbenchError(f"{job.name} holds no records, so there is nothing to measure.")
    values = [label for _, label in labelled if label]
    if not values:
        return unlabelled(job, len(labelled), keys)
    for place, label in labelled:
        if not label:
            raise lacks_label(place)
    return Labels.of_values(values)


class Labeller:
    """It is shown the other files of a folder or a tar, and then labels the images."""

    def __init__(self, job: Job) -> None:
        self.job = job
        asked = job.spec.labels or ""
        is_file = asked not in (NONE, FOLDERS) and os.path.isfile(asked)
        self._looks_in_data = not is_file and asked not in (NONE, FOLDERS)
        self._key = None if is_file else asked
        self._json_keys: list[str] = []
        # A table that can't be read matters only if the labels are nowhere else.
        self._unreadable: XbenchError | None = None
        self.tables = label_tables.LabelTables(self._key, job.spec.encoding)
        if is_file:
            with open(asked, "rb") as file:
                self._add_table(sources.absolute(asked), file, is_named=True)

    def see_table(self, name: str, open_file: Callable[[], BinaryIO]) -> None:
        if self._looks_in_data:
            with open_file() as file:
                self._add_table(name, file, is_named=False)

    def _add_table(self, name: str, file: BinaryIO, is_named: bool) -> None:
        try:
            self.tables.add(name, file, is_named=is_named)
        except label_tables.ERRORS as error:
            self._unreadable = XbenchError(
                f"{name} may hold the labels, but can't be read: {error}. "
                "Save it as CSV or JSON Lines in UTF-8, name its --encoding, or pass --labels none."
            )

    def may_hold_label(self, name: str) -> bool:
        return self._looks_in_data and name.lower().endswith((".json", f".{(self._key or 'cls').lower()}"))

    def label_in(self, name: str, size: int, read: Callable[[], bytes]) -> str | None:
        """Return the label in a side file, such as 1.cls or 1.json. Only a file that may hold one is read."""
        if not self.may_hold_label(name) or size > _MOST_SIDE_BYTES:
            return None
        try:
            if name.lower().endswith(".json"):
                return self._label_in_json(json.loads(read()))
            return label_tables.label_of(read().decode())
        except (ValueError, RecursionError):
            # If other images have labels, this one is refused later for lacking its own.
            return None

    def _label_in_json(self, document: object) -> str | None:
        if not isinstance(document, dict):
            return label_tables.label_of(document) if self._key == "json" else None
        self._json_keys = list(document)
        key = label_tables.label_key(document, self._key)
        if key:
            return label_tables.label_of(document[key])
        # A key such as meta.class reaches into nested objects.
        outer, _, inner = (self._key or "").partition(".")
        if isinstance(document.get(outer), dict):
            return label_tables.label_of(document[outer].get(inner))
        return None

    def label(self, files: Sequence[ImageFile], root: str = "") -> tuple[list[ImageFile], Labels]:
        """Return the images that are records, up to --max-records, and their labels. Class folders lie in `root`."""
        if self.job.spec.labels != FOLDERS:
            masks = layout.masks([file.name for file in files])
            files = self._without(files, masks, "taken to be masks of the other images")
        given = [file.label or self.tables.take(file.name) for file in files]
        strays = {index for index in layout.strays([file.name for file in files]) if not given[index]}
        given = [label for index, label in enumerate(given) if index not in strays]
        files = self._without(files, strays, "beside the folders that hold the rest")

        cut = slice(self.job.spec.max_records)
        folders = self._class_folders(files, given[cut], root)
        names = folders or given
        if not all(names[cut]):
            if self._unreadable:
                raise self._unreadable
            if any(names):
                raise lacks_label(files[names.index(None)].place)
            if self.tables.example:
                table, name = self.tables.example
                raise XbenchError(
                    f"{table} labels files such as {name}, but none of the images, such as {files[0].place}. "
                    "Make the names agree, or pass --labels none."
                )
            return list(files[cut]), unlabelled(self.job, len(files[cut]), self.tables.other_keys or self._json_keys)

        number = Labels.of_names if folders else Labels.of_values
        labels = number(list(filter(None, names)))
        if folders:
            self.tables.used.clear()
        elif self.tables.used:
            self.job.notes.append(f"The labels are from {some_files(sorted(self.tables.used))}.")
        return list(files[cut]), Labels(labels.numbers[cut], labels.classes)

    def _class_folders(self, files: Sequence[ImageFile], given: Sequence[str | None], root: str) -> list[str | None]:
        """Return each image's class folder, or an empty list if the labels are not to come from folders."""
        if self.job.spec.labels == FOLDERS:
            return layout.top_folders([file.name for file in files])
        if self.job.spec.labels or any(file.label for file in files):
            return []
        folders = layout.ClassFolders([file.name.removeprefix(root) for file in files])
        classes = set(folders.of_each)
        # A lone folder tells no image from another.
        if len(classes) == 1:
            return []
        # A table that labels every image is believed, unless it only numbers the class folders.
        pairs = set(zip(folders.of_each, given, strict=False))
        if all(given) and (None in classes or not len(pairs) == len(classes) == len(set(given))):
            return []
        folders.check()
        return folders.of_each

    def _without(self, files: Sequence[ImageFile], indices: set[int], why: str) -> list[ImageFile]:
        if indices:
            names = layout.relative([file.name for file in files])
            first = [os.fsencode(names[index]).decode(errors="replace") for index in sorted(indices)]
            self.job.notes.append(f"Left out {counted(len(indices), 'image')}, {why}: {some(first, 3)}.")
        return [file for index, file in enumerate(files) if index not in indices]
