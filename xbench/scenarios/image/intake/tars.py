"""The survey of tar shards."""

import io
import math
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

from xbench.core import limits
from xbench.core.errors import XbenchError
from xbench.core.words import counted
from xbench.core.workloads.image import ImageWorkload
from xbench.datasets.intake import image_files, splits
from xbench.datasets.intake.job import Job, Source, some
from xbench.formats import tar
from xbench.scenarios.image.intake import label_tables, layout, recognise
from xbench.scenarios.image.intake.labelling import FOLDERS, Labeller, require_images
from xbench.scenarios.image.intake.survey import ImageFile, Labels, Survey
from xbench.scenarios.image.intake.tar_members import Archive
from xbench.scenarios.image.intake.tar_samples import Member, Samples, labels_and_images, main_image

# A file is hidden if it, or a folder above it, starts with a dot, as macOS's ._NAME does.
_HIDDEN = re.compile(r"(^|/)\.[^./]")
_ARCHIVE = re.compile(r".*\.(tar(\.\w+)?|tgz)", re.IGNORECASE)
_ARCHIVE_SUFFIX = re.compile(r"\.(tar(\.\w+)?|tgz)$", re.IGNORECASE)
# Shards of one set differ in a number or a hash. So do ImageNet's tars, but each of those is a class.
_SHARD_NUMBER = re.compile(r"[-_. ]*([0-9a-f]{8,}|\d+([-_]?of[-_]?\d+)?)")
_WORDNET_ID = re.compile(r"n\d{8}")
# Loaders skip some names that start with two underscores, and choose a decoder by these suffixes.
_PLAIN_IMAGE = re.compile(r"(?!(.*/)?__).*\.(jpe?g|png|webp|bmp|gif|tiff?|ppm)", re.IGNORECASE)


def survey(job: Job) -> Survey:
    labeller = Labeller(job)
    shards = []
    for source in job.sources:
        if label_tables.is_table(source.path):
            labeller.see_table(source.path, partial(label_tables.open_file, source.path))
        else:
            shards.append(source)

    scan = _Scan(job, labeller)
    for source in shards:
        if not scan.has_enough():
            scan.add(source)
    samples = scan.samples.all()
    if not samples:
        raise XbenchError(f"{job.name} holds no images. If it is an archive of other data, unpack it.")
    _note_other_images(job, samples)
    files = sorted(map(main_image, samples), key=lambda file: (file.shard, file.offset))
    if not splits.notes([source.path for source in shards]):
        job.notes.extend(splits.notes([file.name.lstrip("/") for file in files]))
    files, labels = labeller.label(_in_class_tars(job, files))

    work = ImageWorkload(format="tar", files=[source.path for source in shards])
    image_key, label_key = min(scan.keys, default=("", ""))
    work = replace(work, image_key=image_key, label_key=label_key if labels.classes else "")
    return Survey(work, labels, _images(job, shards, files), scan.irregularities(files, labels))


class _Scan:
    """A pass over the shards' headers and labels. It also notes what WebDataset's rule would make of them."""

    def __init__(self, job: Job, labeller: Labeller) -> None:
        self.job = job
        self.labeller = labeller
        self.samples = Samples()
        # These are the pairs of an image's suffix and its label's that were met.
        self.keys: set[tuple[str, str]] = set()
        self._images = 0
        self._faults: dict[str, None] = {}
        # A loader would find each of these images, by its shard and offset, with this label.
        self._as_loaded: list[tuple[str, int, int | None]] = []

    def has_enough(self) -> bool:
        """Tell whether --max-records is well passed. The margin is for labels that come later, and for masks."""
        return self._images > 1000 + 4 * (self.job.spec.max_records or math.inf)

    def add(self, source: Source) -> None:
        members = []
        try:
            with Archive(source, self.job.meter) as archive:
                for header in archive.files():
                    members.append(self._examine(archive, header))
                    self._images += members[-1].is_image
                    if self.has_enough():
                        break
        except XbenchError:
            # What lies past --max-records may be damaged, as in a download that is under way.
            if self._images <= (self.job.spec.max_records or math.inf):
                raise
        if source.compression:
            self._faults["are compressed"] = None
        if archive.joins:
            self._faults["are concatenated archives, of which loaders read only the first"] = None
        if not self.job.spec.max_records:
            require_images(*labels_and_images(members), f"{source.path}: ")
        self.samples.add(source.path, members)
        for _, run in groupby(members, lambda member: tar.key_of(member.name)):
            self._load(source.path, list(run))

    def _examine(self, archive: Archive, header: tarfile.TarInfo) -> Member:
        member = Member(header.name, header.offset, header.size, archive.joins)
        if _HIDDEN.search(header.name):
            return member
        if image_files.is_named_as_image(header.name):
            return replace(member, is_image=True)
        if _ARCHIVE.fullmatch(header.name):
            raise XbenchError(f"{archive.source.path} holds the archive {header.name}. Unpack it, and give the folder.")
        # A name such as 1.metadata.json may be a table's or a side file's, so it is tried as both.
        if label_tables.is_table(header.name) and header.size <= limits.RECORD_BYTES:
            self.labeller.see_table(os.path.normpath(header.name), lambda: io.BytesIO(archive.read(header)))
        if self.labeller.may_hold_label(header.name):
            return replace(
                member, label=self.labeller.label_in(header.name, header.size, partial(archive.read, header))
            )
        if recognise.may_be_image(header.name) and not label_tables.is_table(header.name):
            return replace(member, is_image=image_files.starts_as_image(archive.read(header, image_files.START_BYTES)))
        return member

    def _load(self, shard: str, run: Sequence[Member]) -> None:
        """Note what a loader would deliver for a run of files that share a key."""
        images = [ImageFile(member.name, offset=member.offset) for member in run if member.is_image]
        if not images or any(_HIDDEN.search(member.name) for member in run):
            self._faults["hold files that are not beside their image, or go with none"] = None
            return
        if sum(member.size for member in run) > limits.RECORD_BYTES:
            self._faults["have side files that are too large to hold at once"] = None
        image = main_image(images)
        by_suffix = {tar.suffix_of(member.name).lower(): member for member in run}
        if len(by_suffix) < len(run) or not _PLAIN_IMAGE.fullmatch(image.name):
            self._faults["have names that loaders would skip or refuse"] = None
        label_file = by_suffix.get("cls", Member("", 0, 0, 0))
        self.keys.add((tar.suffix_of(image.name), tar.suffix_of(label_file.name)))
        number = None
        with suppress(ValueError):
            number = int((label_file.label or "").encode())
        self._as_loaded.append((shard, image.offset, number))

    def irregularities(self, files: Sequence[ImageFile], labels: Labels) -> list[str]:
        """Return why loaders would not deliver exactly these images and labels from the shards as they are."""
        found = list(self._faults)
        if len(self.keys) > 1:
            found.append("name their files in several ways")
        if found or self.job.spec.max_records == len(files):
            return found
        if [loaded[:2] for loaded in self._as_loaded] != [(file.shard, file.offset) for file in files]:
            return ["have dots in their keys, or images that are no samples"]
        if labels.classes and [loaded[2] for loaded in self._as_loaded] != labels.numbers:
            return ["don't hold each label as a number in a .cls"]
        return []


def _in_class_tars(job: Job, files: list[ImageFile]) -> list[ImageFile]:
    """Put the images in folders that are named after their tars, unless the tars' contents give them classes."""
    inner = layout.ClassFolders([file.name for file in files])
    if len(set(inner.of_each)) > 1 or any(file.label for file in files):
        return files
    shards = sorted({file.shard for file in files})
    folders = {}
    for shard, name in zip(shards, layout.relative(shards), strict=True):
        above, stem = os.path.split(_ARCHIVE_SUFFIX.sub("", name))
        if job.spec.labels != FOLDERS and not _WORDNET_ID.match(stem):
            stem = _SHARD_NUMBER.sub("", stem)
        folders[shard] = os.path.join(above, stem)
    if len(set(folders.values())) == 1:
        return files
    return [replace(file, name=os.path.join(folders[file.shard], file.name.lstrip("/"))) for file in files]


def _note_other_images(job: Job, samples: Sequence[Sequence[ImageFile]]) -> None:
    several = [sample for sample in samples if len(sample) > 1]
    if several:
        decoded = some(sorted({tar.suffix_of(main_image(sample).name) for sample in several}))
        job.notes.append(
            f"There are several images in {counted(len(several), 'sample')}. A record is one image, "
            f"so only the {decoded} is decoded."
        )


def _images(job: Job, shards: Sequence[Source], files: Sequence[ImageFile]) -> Iterator[tuple[str, bytes]]:
    job.meter.restart()
    by_path = {source.path: source for source in shards}
    for path, in_shard in groupby(files, lambda file: file.shard):
        with Archive(by_path[path], job.meter) as archive:
            headers = archive.files()
            for file in in_shard:
                header = next(header for header in headers if header.offset == file.offset)
                if header.size > limits.RECORD_BYTES:
                    raise XbenchError(f"{file.place} is past the limit of {limits.RECORD_BYTES:,} bytes.")
                yield file.place, archive.read(header)
