"""Run exported files as scripts, with xbench out of reach: python run_files.py LIBRARY,... FILE...

The libraries are imported once, and each file runs in a fork. Its output goes to FILE.out.
"""

import importlib
import multiprocessing
import os
import runpy
import sys


class WithoutXbench:
    def find_spec(self, name, path=None, target=None):
        if name.startswith("xbench"):
            raise ModuleNotFoundError(f"No module named {name!r}")


def run(file):
    with open(f"{file}.out", "w") as sys.stdout:
        runpy.run_path(file, run_name="imported")
        assert not sys.stdout.tell(), "importing it printed something"
        runpy.run_path(file, run_name="__main__")


if __name__ == "__main__":
    sys.meta_path.insert(0, WithoutXbench())
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
    os.environ.update(CUDA_VISIBLE_DEVICES="", TPU_LOAD_LIBRARY="0")
    for library in sys.argv[1].split(","):
        importlib.import_module(library)
    for file in sys.argv[2:]:
        script = multiprocessing.get_context("fork").Process(target=run, args=[file], name=os.path.basename(file))
        script.start()
        script.join(60)
        script.kill()
