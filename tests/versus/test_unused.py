"""A misspelt `--arg` for a loader that takes any key."""

import copy
import sys

import pytest

import xbench
from xbench.core.errors import XbenchError
from xbench.loaders import forms, unused
from xbench.loaders.parameters import Config, WatchedConfig
from xbench.trial import user_code
from xbench.trial.failures import Failure

LOADERS = """
import textwrap


def by_config(cfg):
    yield [0.5] * getattr(cfg, "size", 8)
    if cfg.get("more"):
        yield [0.5] * cfg.later.count


def by_keywords(**options):
    yield [0.5] * options.get("size", 8)


def by_library(cfg):
    yield textwrap.wrap("one two", **cfg.wrapping)


def kept_for_later(**options):
    merged = dict(options)
    yield textwrap.wrap("one two", **merged)


def by_items(cfg):
    yield textwrap.wrap("one two", **{key: value for key, value in vars(cfg).items()})


def passed_on(**options):
    yield textwrap.wrap("one two", **options)
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(WatchedConfig, "read", set())
    monkeypatch.setattr(sys, "path", list(sys.path))
    # Other tests' modules must not pass for this loader's code.
    monkeypatch.setattr("xbench.loaders.describe.is_users_file", lambda _: False)
    path = tmp_path / "takes_any.py"
    path.write_text(LOADERS)
    yield path
    sys.modules.pop(path.stem, None)


def read(file, target, key):
    module, command_line = forms.imported(lambda: user_code.module_at(str(file)), {})
    form = unused.watched(forms.find(module, target, command_line), str(file), [key])
    list(form(**{key: 4}))
    unused.refuse(form)


@pytest.mark.parametrize(
    ("target", "key"),
    [
        ("by_config", "size"),
        ("by_config", "later.count"),
        ("by_keywords", "size"),
        ("by_library", "wrapping.width"),
        ("passed_on", "width"),
        ("kept_for_later", "width"),
        ("by_items", "width"),
    ],
)
def test_a_key_that_is_named_or_read_is_taken(file, target, key):
    read(file, target, key)


@pytest.mark.parametrize(("target", "key"), [("by_config", "sise"), ("by_config", "a.size"), ("by_keywords", "sise")])
def test_any_other_key_is_refused(file, target, key):
    with pytest.raises(Failure, match=f"never reads the argument '{key}'"):
        read(file, target, key)


def test_a_copy_of_a_config_has_its_fields():
    assert copy.deepcopy(Config({"size": 4, "crop.side": 2})).crop.side == 2


def test_neither_command_goes_on_with_a_misspelt_key(file):
    loader = f"{file}:by_config"
    with pytest.raises(XbenchError, match="never reads the argument 'sise'"):
        xbench.audit(loader, arg={"sise": 4})
    run = xbench.versus([loader], arg={"sise": 4}, preset="quick", out=file.parent / "run")
    (trial,) = run.lines
    assert "never reads the argument 'sise'" in trial.reason
