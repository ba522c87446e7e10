"""Run as a script: drives a backend's pipelines in forked children, and prints what it saw as JSON.

TensorFlow stays out of pytest's process this way, and a probe that patches the stores affects no other.
"""

import json
import multiprocessing
import os
import sys
import time
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np

import xbench
from xbench.formats import minidb, tfrecord

BATCH = 10
FILES = 4
RECORDS = 400
SHUFFLE = 200


def write_data(folder):
    """Write, for each scenario, a workload whose records are the numbers up to RECORDS, in order."""
    shards = np.arange(RECORDS).reshape(FILES, -1).tolist()
    for index, numbers in enumerate(shards):
        (folder / f"{index}.csv").write_text("".join(f"{number}\n" for number in numbers))
        with open(folder / f"{index}.tfrecord", "wb") as file:
            tfrecord.write(file, [b"%d" % number for number in numbers])
    minidb.write(str(folder / "db"), [[(b"%d" % number, b"v") for number in range(RECORDS)]])
    tables = sorted(map(str, folder.glob("*.csv")))
    streams = sorted(map(str, folder.glob("*.tfrecord")))
    return {
        "csv": xbench.CsvWorkload(files=tables, columns=(xbench.Column("n", "number"),), batch_size=BATCH),
        "stream": xbench.StreamWorkload(files=streams, format="tfrecord", batch_size=BATCH),
        "db": xbench.DbWorkload(path=str(folder / "db"), format="minidb", batch_size=BATCH),
    }


def numbers_in(batches, scenario):
    numbers = []
    for batch in batches:
        column = batch if scenario == "stream" else batch[0]
        if hasattr(column, "numpy"):
            column = column.numpy()
        numbers += [int(cell) for cell in np.ravel(column)]
    return numbers


def endless(pipeline, work):
    """Count the first three epochs' records of a pass that no list could hold."""
    batches = pipeline.function(replace(work, epochs=10**12, workers=2))
    return len(numbers_in(islice(batches, 3 * RECORDS // BATCH), pipeline.scenario))


def shuffle(pipeline, work):
    return numbers_in(pipeline.function(replace(work, shuffle=SHUFFLE)), pipeline.scenario)


def repeats_its_order(pipeline, work):
    """Tell whether two passes over one shuffled loader come in the same order."""
    loader = pipeline.function(replace(work, shuffle=SHUFFLE, deterministic=True))
    return numbers_in(loader, pipeline.scenario) == numbers_in(loader, pipeline.scenario)


def two_at_once(registered, workloads, folder):
    """Count the records of two live iterators, for each pipeline whose readers are Python objects."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from xbench.core.workloads.parquet import Field

    path = str(folder / "ids.parquet")
    pq.write_table(pa.table({"id": range(RECORDS)}), path, row_group_size=BATCH)
    table = xbench.ParquetWorkload(files=[path], fields=(Field("id", "int"),), batch_size=BATCH)
    bridged = {("csv", "arrow"): (workloads["csv"], 0), ("parquet", "blocks"): (table, "id")}
    counts = {}
    for pipeline in registered:
        if (pipeline.scenario, pipeline.name) in bridged:
            work, column = bridged[pipeline.scenario, pipeline.name]
            dataset = pipeline.function(replace(work, workers=2, prefetch=1, epochs=3))
            pairs = list(dataset.zip(dataset, dataset))
            counts[pipeline.scenario] = [sum(len(batch[column]) for batch in side) for side in zip(*pairs, strict=True)]
    return counts


def look_ahead(pipeline, work):
    """Count how many more batches are read, while the consumer waits, with prefetch=44 than with prefetch=4."""
    records_read = multiprocessing.Value("q")

    def counted(record):
        with records_read.get_lock():
            records_read.value += 1
        return record

    scan = minidb.Store.scan
    get = minidb.Store.get
    minidb.Store.scan = lambda store, start=None: map(counted, scan(store, start))
    minidb.Store.get = lambda store, position: counted(get(store, position))

    iterators = []
    batches_read = []
    for prefetch in (4, 44):
        records_read.value = 0
        iterators.append(iter(pipeline.function(replace(work, epochs=1000, workers=2, prefetch=prefetch))))
        next(iterators[-1])
        wait_until_still(records_read, least=prefetch * BATCH)
        batches_read.append(records_read.value // BATCH)
    return batches_read[1] - batches_read[0]


def wait_until_still(counter, least):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        before = counter.value
        time.sleep(0.2)
        if least <= before == counter.value:
            return


def in_child(function, *arguments):
    """Return what the function returns in a forked child, or the error that it raises."""
    ours, theirs = multiprocessing.Pipe()

    def run():
        try:
            theirs.send(function(*arguments))
        except Exception as error:
            theirs.send(repr(error))
        for worker in multiprocessing.active_children():
            worker.kill()
        os._exit(0)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    theirs.close()
    seen = ours.recv() if ours.poll(120) else "no answer"
    child.join(5)
    child.kill()
    return seen


def probe_each(probe, pipelines, workloads):
    seen = {}
    for pipeline in pipelines:
        try:
            result = probe(pipeline, workloads[pipeline.scenario])
        except Exception as error:
            result = repr(error)
        seen[f"{pipeline.scenario}/{pipeline.name}"] = result
    return seen


def main(backend, folder):
    workloads = write_data(Path(folder))
    registered = import_module(f"xbench_{backend}").backend._pipelines.values()
    pipelines = [each for each in registered if each.scenario in workloads and "placement" not in each.supports]
    # The pipelines share a child where they can, since TensorFlow takes a second to start in each.
    probes = (endless, shuffle, repeats_its_order)
    seen = {probe.__name__: in_child(probe_each, probe, pipelines, workloads) for probe in probes}
    if backend == "tensorflow":
        seen["two_at_once"] = in_child(two_at_once, registered, workloads, Path(folder))
    seen["look_ahead"] = {}
    for pipeline in pipelines:
        if pipeline.scenario == "db" and "prefetch" in pipeline.supports:
            seen["look_ahead"][f"db/{pipeline.name}"] = in_child(look_ahead, pipeline, workloads["db"])
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
