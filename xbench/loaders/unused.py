"""Finds a key of `--arg` that goes unused. A config of no declared class, or `**kwargs`, would take a misspelt one."""

import re
from collections.abc import Iterable
from dataclasses import replace

from xbench.loaders.describe import code_of
from xbench.loaders.forms import Form
from xbench.loaders.parameters import ANY, WatchedConfig
from xbench.trial.failures import Failure


def watched(form: Form, place: str, keys: Iterable[str]) -> Form:
    """Note the keys that the user's code never names as a field or in quotes. A library may still read them."""
    undeclared = [key for key in keys if key not in form.parameters]
    if not undeclared or ANY not in form.parameters or form.passes_keywords_on:
        return form
    source, helpers = code_of(place, [form])
    code = "\n".join([source, *helpers.values()])
    return replace(form, unnamed=[key for key in undeclared if not _is_named(key, code)])


def _is_named(key: str, code: str) -> bool:
    names = map(re.escape, key.split("."))
    return all(re.search(rf"""\.{name}\b|['"]{name}['".]""", code) for name in names)


def refuse(form: Form) -> None:
    """Fail a loader that has delivered batches, and has neither named one of its keys nor read it in any way."""
    if WatchedConfig.read & {"items", "values"}:
        return
    for key in form.unnamed:
        if not WatchedConfig.read.issuperset(key.split(".")):
            remedy = f"Check its spelling. If it is meant for another loader, write --arg NAME.{key}=VALUE"
            raise Failure("failed", f"it never reads the argument '{key}'. {remedy}")
