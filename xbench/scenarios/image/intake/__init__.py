"""A user's folder of images, or shards of them."""

import warnings
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from xbench.core.dataset import Dataset, DataSpec
from xbench.core.records import Ledger
from xbench.core.words import counted
from xbench.core.workloads.image import ImageWorkload
from xbench.datasets.intake import sources
from xbench.datasets.intake.base import Description, Forcing, Format, Intake
from xbench.datasets.intake.job import Data, Job, Source, some
from xbench.datasets.intake.sampling import Sample
from xbench.datasets.intake.sources import Found
from xbench.formats import tar
from xbench.scenarios.image import packing, repacking
from xbench.scenarios.image.gallery_builder import GalleryBuilder, Picture
from xbench.scenarios.image.intake import folders, parquet_files, recognise, tars, tfrecords
from xbench.scenarios.image.intake.survey import Survey

_SURVEYS = {
    "folder": folders.survey,
    "tar": tars.survey,
    recognise.TFRECORD: tfrecords.survey,
    recognise.PARQUET: parquet_files.survey,
}
# With --scenarios image, the other scenarios' names for these formats are taken too.
_ALIASES = {"tfrecord": recognise.TFRECORD, "example": recognise.TFRECORD, "parquet": recognise.PARQUET}


class ImageIntake(Intake[ImageWorkload]):
    formats = (
        Format("folder", ("labels", "encoding"), Forcing.NEVER),
        Format("tar", ("labels", "encoding"), Forcing.NEVER, unmistakable=True),
        Format(recognise.TFRECORD, ("labels",), Forcing.NEVER),
        Format(recognise.PARQUET, ("labels",), Forcing.NEVER),
    )
    can_slice = True

    def check_options(self, spec: DataSpec) -> DataSpec:
        if spec.scenario == "image" and spec.format in _ALIASES:
            return replace(spec, format=_ALIASES[spec.format])
        return spec

    def recognise_folder(self, found: Found, spec: DataSpec) -> Data | None:
        if spec.scenario not in (None, "image") or spec.format not in (None, *_SURVEYS):
            return None
        # To select columns is to ask for Parquet as a table.
        if spec.select and not spec.format:
            return None
        try:
            return recognise.data_in(found, spec)
        except OSError as error:
            raise sources.unreadable(error.filename, error) from None

    def recognise_start(self, start: bytes) -> str | None:
        if tar.is_header(start):
            return "tar"
        return None

    def explain_binary(self, source: Source, formats_beside: Collection[str]) -> str | None:
        if recognise.is_image(source.path):
            return (
                f"{source.path} is an image. To read the images, pass --format folder; or give the other files alone."
            )
        return None

    def read(self, job: Job) -> Dataset:
        survey = _SURVEYS[job.format](job)
        builder = GalleryBuilder(ImageWorkload(), job.folder / "gallery")
        # The labels end at --max-records, and so no image is read past it.
        labelled = zip(survey.labels.numbers, survey.images, strict=False)
        pictures = (Picture(place, encoded, label) for label, (place, encoded) in labelled)
        # Pillow warns of flaws in metadata, and of a size that is then refused.
        with warnings.catch_warnings(action="ignore"):
            work = _in_place_or_repacked(job, survey, builder.add(pictures))
            hashes = builder.finish()
        with Ledger(job.hashes) as ledger:
            ledger.add(hashes)
        if builder.look_alikes:
            job.notes.append(
                f"{builder.look_alikes:,} images look too much like another of their class for the proof to tell "
                "them apart. Each group of these is checked by its count."
            )
        other_kinds = tuple(sorted(builder.other_kinds))
        work = replace(work, classes=survey.labels.classes, other_kinds=other_kinds, galleries=(str(builder.folder),))
        dataset = job.dataset(work, work.files, ledger.records, ledger.digest)
        return replace(dataset, format=work.format, cleaned=work.files[0].startswith(str(job.folder)))

    def write_slice(
        self, dataset: Dataset, records: int, folder: Path, ledger: Ledger, sample: Sample | None
    ) -> tuple[ImageWorkload, list[str]]:
        work = repacking.write_slice(dataset, records, folder, ledger, sample)
        return work, work.files

    def describe(self, work: ImageWorkload, dataset: Dataset) -> Description:
        details = [key for key in (work.image_key, work.label_key) if key]
        classes = "none"
        if work.classes:
            classes = f"{len(work.classes):,}: {some(work.classes)}"
        return Description(details, facts={"classes": classes}, json={"classes": list(work.classes)})


def _in_place_or_repacked(job: Job, survey: Survey, pictures: Iterator[Picture]) -> ImageWorkload:
    """Go through the pictures, and repack shards if they are irregular or --max-records cuts them."""
    work = survey.work
    records = len(survey.labels.numbers)
    is_cut = records == job.spec.max_records
    if work.format == "folder" or not (is_cut or survey.irregularities):
        deque(pictures, maxlen=0)
        if is_cut:
            job.notes.append(f"Only the first {counted(records, 'image')} (--max-records).")
        return work

    if survey.irregularities:
        job.notes.append(
            f"The shards {' and '.join(survey.irregularities)}, so the images' bytes were repacked unchanged, "
            "for all backends to read alike."
        )
    size_bytes = job.meter.total
    if is_cut:
        job.note_cut(records)
        size_bytes = job.meter.done
    sizes = repacking.shard_sizes(records, size_bytes)
    return packing.write(pictures, packing.as_format(work, work.format), job.folder, sizes)


INTAKE = ImageIntake()
