"""`xbench check` on the built-in backends: one record, more workers than files, a partial batch, ranks and the rest."""

import re

import pytest
from support import cli

MEDIA = {"image", "parquet"}
ALL = {"glob", "csv", "stream", "db", *MEDIA}
SCENARIOS = {"tensorflow": ALL, "torch": ALL, "caffe2": ALL, "grain": MEDIA, "datasets": MEDIA, "webdataset": {"image"}}


@pytest.mark.parametrize("backend", SCENARIOS)
def test_every_pipeline_is_exact_on_the_awkward_datasets(backend):
    done = cli("check", backend, "--timeout", 120)
    assert done.returncode == 0, done.stdout
    assert set(re.findall(r"^(\w+) \w+/\w+: passed [1-9]", done.stdout, re.M)) == SCENARIOS[backend]
