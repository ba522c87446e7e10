"""Shards of text lines, TFRecords or fixed-length records."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from xbench import limits
from xbench.datasets.intake import compression
from xbench.datasets.intake.features import FeatureSurvey
from xbench.datasets.intake.job import Job, Source, sized_batches
from xbench.datasets.intake.tables import encodings
from xbench.datasets.model import Dataset
from xbench.errors import XbenchError
from xbench.formats import example, fixed, shards, tfrecord
from xbench.formats.files import BLOCK_BYTES, Damaged, open_to_write
from xbench.records import Hashes, Ledger, hash_blobs, hash_rows, hash_text
from xbench.scenarios.stream.workload import StreamWorkload


def take_in(job: Job) -> Dataset:
    packing, repacked = compression.common(job.sources)
    work = StreamWorkload(
        files=[source.path for source in job.sources],
        format=job.format,
        compression=packing,
        record_bytes=job.spec.record_bytes or 0,
    )
    if job.format == "text" and not job.spec.format and not job.spec.scenario:
        job.notes.append(
            "Read as lines of text, since no delimiter divides them evenly. For a table, pass --format csv."
        )
    reader = _Reader(job)
    if job.format == "example":
        survey = FeatureSurvey()
        for source, blocks in reader.shards():
            survey.see(source.path, chain.from_iterable(blocks))
        work = replace(work, features=survey.features(job.name, job.notes))
    with Ledger(job.hashes) as ledger:
        for _, blocks in reader.shards():
            for block in blocks:
                ledger.add(_hashes(block, work))
    cut = ledger.records == job.spec.max_records
    if repacked:
        job.notes.append(repacked)
    if reader.met_returns:
        job.notes.append("Carriage returns were removed in a copy, since TensorFlow drops them and others don't.")
    if cut:
        job.note_cut(ledger.records)
    if repacked or reader.met_returns or cut:
        work = replace(work, files=_copy(job, reader, packing))
    return job.dataset(work, work.files, ledger.records, ledger.digest)


def _hashes(records: list[bytes], work: StreamWorkload) -> Hashes:
    if not work.features:
        return hash_blobs(records)
    # Absent features take room once parsed, so a block of tiny records could make a huge matrix.
    step = max(1, BLOCK_BYTES // sum(feature.length for feature in work.features))
    parsed = (example.parse(records[at : at + step], work.features) for at in range(0, len(records), step))
    return np.concatenate([hash_rows(numbers, map(hash_text, texts)) for numbers, texts in parsed])


def _copy(job: Job, reader: "_Reader", packing: str | None) -> list[str]:
    paths = []
    for index, (_, blocks) in enumerate(reader.shards()):
        paths.append(job.copy_of(index, job.format, packing))
        with open_to_write(paths[-1], packing) as file:
            for block in blocks:
                shards.WRITERS[job.format](file, block)
    return paths


class _Reader:
    """Reads the records that will be measured, as often as need be."""

    def __init__(self, job: Job) -> None:
        self.met_returns = False
        self._job = job
        self._left = 0

    def shards(self) -> Iterator[tuple[Source, Iterator[list[bytes]]]]:
        """Each shard with its blocks of records, which must be read before the next is asked for."""
        self._job.meter.restart()
        self._left = self._job.spec.max_records or 2**63
        for source in self._job.sources:
            if self._left:
                yield source, self._blocks(source)

    def _blocks(self, source: Source) -> Iterator[list[bytes]]:
        try:
            with compression.reading(source, self._job.meter) as file:
                for block in self._decode(file, source):
                    wanted = block[: self._left]
                    self._left -= len(wanted)
                    yield wanted
                    if not self._left:
                        return
        except Damaged as error:
            unpacked = " of the uncompressed data" if source.compression else ""
            remedy = "Check --record-bytes." if self._job.format == "fixed" else "Copy or write the file again."
            raise XbenchError(f"{source.path}, offset {error.offset}{unpacked}: {error.cause}. {remedy}") from None

    def _decode(self, file: BinaryIO, source: Source) -> Iterator[list[bytes]]:
        if self._job.format == "text":
            return self._lines(file, source)
        size = self._job.spec.record_bytes
        if not self._job.spec.max_records:
            return fixed.read(file, size) if size else tfrecord.read(file)
        # A block reader would report damage that lies past the last record wanted.
        each = _fixed_each(file, size) if size else tfrecord.read_each(file)
        return sized_batches(islice(each, self._left), len)

    def _lines(self, file: BinaryIO, source: Source) -> Iterator[list[bytes]]:
        offset = 0
        while block := file.read(BLOCK_BYTES):
            if not offset and (encoding := encodings.of_start(block[:4096])) not in (None, "utf-8-sig"):
                raise XbenchError(
                    f"{source.path} is in {encoding}, whose lines no backend can split. "
                    "Save it as UTF-8, or pass --format csv if it is a table."
                )
            begun = block.rfind(b"\n") + 1
            block += file.readline(limits.RECORD_BYTES + 1)
            if len(block) - begun - block.endswith(b"\n") > limits.RECORD_BYTES:
                raise XbenchError(
                    f"{source.path}, offset {offset + begun}: a line is past the limit of {limits.RECORD_BYTES:,} "
                    "bytes. If the file is not lines of text, pass --format or --record-bytes."
                )
            # A file with no LF in sight ends its lines with CR.
            for_return = b"" if offset or b"\n" in block else b"\n"
            offset += len(block)
            if b"\r" in block:
                self.met_returns = True
                block = block.replace(b"\r", for_return)
            yield block.removesuffix(b"\n").split(b"\n")


def _fixed_each(file: BinaryIO, size: int) -> Iterator[bytes]:
    for index, record in enumerate(iter(lambda: file.read(size), b"")):
        if len(record) < size:
            raise Damaged(index * size, f"the last record has {len(record)} of its {size} bytes")
        yield record
