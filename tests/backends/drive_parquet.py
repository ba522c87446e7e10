"""Run as a script: drives a backend's Parquet pipelines over awkward files, and prints what went wrong as JSON.

All run in this one process, which stops and records any attempt to reach another machine before it is made.
"""

import json
import math
import os
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

import xbench
from xbench.core.dataset import DataSpec
from xbench.core.records import read_hashes
from xbench.scenarios.ingest import ingest
from xbench.scenarios.parquet.batches import ParquetBatches

NETWORK_ATTEMPTS = []


def block_network(event, arguments):
    if event == "import" and arguments[0] == "datasets":
        found = [os.environ[name] for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_UPDATE_DOWNLOAD_COUNTS")]
        if found != ["1", "1", "0"]:
            raise SystemExit("datasets was about to be imported without its offline variables")
    looks_up = event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
    sends = event in ("socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX
    if looks_up or sends:
        NETWORK_ATTEMPTS.append(event)
        raise OSError("the test allows no network")


def require_a_working_block():
    with socket.create_server(("127.0.0.1", 0)) as own_server, socket.socket() as client, suppress(OSError):
        client.connect(own_server.getsockname())
    assert NETWORK_ATTEMPTS.pop() == "socket.connect"


def hashes_of(pipeline, work, most_records=math.inf):
    form = ParquetBatches(work)
    hashes = [np.empty(0, np.uint64)]
    for batch in pipeline.function(work):
        hashes.append(form.hashes(batch))
        assert form.count(batch) == len(hashes[-1]) <= work.batch_size
        if sum(map(len, hashes)) > most_records:
            break
    return np.concatenate(hashes)


def outcome(pipeline, dataset, settings):
    work = replace(dataset.workload, batch_size=16, workers=2, **settings)
    expected = read_hashes(dataset.hashes)
    try:
        if work.epochs > 1:
            endless = hashes_of(pipeline, work, most_records=2 * dataset.records)
            return "ok" if len(endless) > 2 * dataset.records and np.isin(endless, expected).all() else "wrong"
        by_rank = [hashes_of(pipeline, replace(work, rank=rank)) for rank in range(work.ranks)]
    except xbench.Unsupported:
        return "unsupported"
    return "ok" if np.array_equal(np.sort(np.concatenate(by_rank)), np.sort(expected)) else "wrong"


def main(backend, cases):
    sys.addaudithook(block_network)
    require_a_working_block()
    pipelines = import_module(f"xbench_{backend}").backend._pipelines.values()
    outcomes = {}
    for title, (spec, settings) in json.loads(Path(cases).read_text()).items():
        dataset = ingest(DataSpec(**spec))
        for pipeline in pipelines:
            # Grain takes seconds to spawn its workers, and they run the code that its threads do.
            if pipeline.scenario == "parquet" and not pipeline.name.endswith("_processes"):
                outcomes[f"{pipeline.name}: {title}"] = outcome(pipeline, dataset, settings)
    print(json.dumps({"outcomes": outcomes, "network": NETWORK_ATTEMPTS}), flush=True)
    # Passes that were abandoned still have threads.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
