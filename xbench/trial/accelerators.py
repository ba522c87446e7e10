"""Keeps a backend off the GPUs and TPUs, on which someone may be training, and tells which processes use one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from xbench.core import linux

# At 0, TensorFlow and JAX leave libtpu alone. A process that loads it has the TPU to itself.
LOAD_LIBTPU = "TPU_LOAD_LIBRARY"

_SHARING = {
    # TensorFlow and JAX would each reserve most of a GPU's memory in every trial, even for tf.data alone.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # Otherwise torch.cuda.is_available(), which Keras calls as it is imported, starts CUDA, and no fork can use it.
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
}

# CUDA and ROCm open these as they start. Asking the driver which GPUs there are needs only the others.
_RUNTIME_FILES = ("/dev/nvidia-uvm", "/dev/kfd")
# The paths of accelerators' device files begin with these. /dev/dxg is any GPU under WSL.
_DEVICE_FILES = ("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/dxg", "/dev/accel", "/dev/vfio/")


def share_gpus() -> None:
    """Tell the frameworks, before their import, to leave the GPUs usable for other processes."""
    for variable, value in _SHARING.items():
        os.environ.setdefault(variable, value)


@contextmanager
def guarded(trials_may_use_them: bool) -> Iterator[None]:
    """Import a backend inside this. TensorFlow's TPU build takes the TPU at import, and a fork could not use it."""
    share_gpus()
    if not trials_may_use_them:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    users_choice = os.environ.get(LOAD_LIBTPU)
    os.environ[LOAD_LIBTPU] = "0"
    yield
    if trials_may_use_them:
        os.environ.pop(LOAD_LIBTPU, None)
        if users_choice is not None:
            os.environ[LOAD_LIBTPU] = users_choice


def has_started_a_runtime(pid: int) -> bool:
    """Tell whether a process has started a GPU's runtime, which its forks can then neither use nor start again."""
    return _has_open(pid, _RUNTIME_FILES)


def is_one_open(pids: Iterable[int]) -> bool:
    """Tell whether any of these processes has an accelerator open."""
    return any(_has_open(pid, _DEVICE_FILES) for pid in pids)


def _has_open(pid: int, files: tuple[str, ...]) -> bool:
    return any(path.startswith(files) for path in linux.open_for_writing(pid))
