"""What the backends on PyTorch share."""

import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import xbench
from xbench.formats import pixels
from xbench_dataloader import blocks


def test_parcels_keep_their_blocks_and_are_bounded():
    small = [(np.arange(count, dtype=np.float64), pa.array(["a" * count, None])) for count in range(40)]
    large = [(np.ones(blocks.PARCEL_BYTES // 8), pa.array([""]))] * 2
    parcels = list(blocks.parcels(large + small))
    assert [len(parcel.places) for parcel in parcels] == [1, 1, 16, 16, 8]
    received = [block for parcel in parcels for block in parcel.blocks()]
    for (numbers, texts), (sent_numbers, sent_texts) in zip(received, large + small, strict=True):
        assert np.array_equal(numbers, sent_numbers) and numbers.flags.aligned and texts.equals(sent_texts)


@pytest.mark.parametrize(("feeds_step", "has_gpu", "pinned"), [(True, True, 4), (True, False, 0), (False, True, 0)])
def test_numbers_and_lists_end_as_tensors_pinned_only_for_a_step_on_a_gpu(
    tmp_path, monkeypatch, feeds_step, has_gpu, pinned
):
    calls = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: calls.append(tensor) or tensor)
    pq.write_table(pa.table({"id": [1, 2, 3, 4], "tokens": [[5, 6], None, [7], [8, 9]]}), tmp_path / "rows")
    fields = xbench.Field("id", "int"), xbench.Field("tokens", "int", is_list=True)
    work = xbench.ParquetWorkload(files=[str(tmp_path / "rows")], fields=fields, batch_size=2)
    _, last = import_module("xbench_torch.parquet").blocks(replace(work, feeds_step=feeds_step))
    tensors = [last["id"], *last["tokens"]]
    assert all(isinstance(tensor, torch.Tensor) for tensor in tensors)
    assert [tensor.tolist() for tensor in tensors] == [[3, 4], [7, 8, 9], [0, 1, 3]]
    assert len(calls) == pinned


def test_without_the_resizer_only_the_tuned_image_pipeline_is_unsupported(monkeypatch):
    monkeypatch.setitem(sys.modules, "cykooz_resizer", None)
    monkeypatch.delitem(sys.modules, "xbench.formats.simd", raising=False)
    pipelines = import_module("xbench_torch.image")
    assert list(pipelines.pillow_workers(xbench.ImageWorkload(workers=1)).sampler) == []
    for needs_it in (pixels.require_simd, lambda: pipelines.simd_workers(xbench.ImageWorkload())):
        with pytest.raises(xbench.Unsupported, match="simd extra"):
            needs_it()
