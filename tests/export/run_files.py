"""Run exported files with xbench out of reach: python run_files.py LIBRARY,... FILE...

The libraries are imported once, and each file runs in a fork. FILE.pickle holds the `Batches` that hashes its records,
and FILE.json gets what it delivered.
"""

import gc
import importlib
import json
import multiprocessing
import os
import pickle
import sys
from pathlib import Path


class WithoutXbench:
    def find_spec(self, name, path=None, target=None):
        if name.startswith("xbench"):
            raise ModuleNotFoundError(f"No module named {name!r}")


def run(file, form):
    exported = importlib.import_module(file.stem)
    assert not exported.MODULES.keys() & sys.modules.keys(), "importing it ran the pipeline's code"
    digest = 0
    make_loader = exported.make_loader

    def hashed(rank):
        nonlocal digest
        for batch in make_loader(rank):
            digest += sum(map(int, form.hashes(batch)))
            yield batch

    exported.make_loader = hashed
    records = exported.count_records()
    delivered = {"records": records, "digest": f"{digest % 2**64:016x}", "workload": repr(exported.workload())}
    file.with_suffix(".json").write_text(json.dumps(delivered))


if __name__ == "__main__":
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
    os.environ.update(CUDA_VISIBLE_DEVICES="", TPU_LOAD_LIBRARY="0")
    forms = {file: pickle.loads(file.with_suffix(".pickle").read_bytes()) for file in map(Path, sys.argv[2:])}
    # The hashing of Arrow's batches imports this late, so the scenarios stay.
    importlib.import_module("xbench.scenarios.parquet.arrow")
    for name in list(sys.modules):
        if name.startswith("xbench") and not name.startswith("xbench.scenarios."):
            del sys.modules[name]
    sys.meta_path.insert(0, WithoutXbench())
    sys.path.insert(0, os.getcwd())
    for library in sys.argv[1].split(","):
        importlib.import_module(library)
    gc.freeze()
    for file, form in forms.items():
        script = multiprocessing.get_context("fork").Process(target=run, args=[file, form], name=file.name)
        script.start()
        script.join(60)
        script.kill()
