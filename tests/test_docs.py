"""The docs' `sh` blocks are run, page by page and in order, with each measurement made as small as it can be."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import BIN, ROOT

import xbench

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STORED = ROOT / "tests" / "results" / "stored" / "format-1"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("xbench")]


def brief(words):
    if words[1] == "calibrate":
        return [*words, "--help"]  # It is slow, and tests/cli runs it in earnest.
    if words[1] == "versus":
        return [*words, "--rounds=1", "--seconds=0", "--method=solo"]
    if words[1] != "matrix" or {"--resume", "--dry-run"} & set(words):
        return words
    extra = ["--rounds=1", "--seconds=0", "--method=solo"]
    extra += [] if {"--data", "--study"} & set(words) else ["--set=records=40"]
    extra += ["--pipelines=*cursor"] if "--study" in words else []
    return [*words, *extra, *([] if "--backends" in words else ["--backends=caffe2"])]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_work(page, tmp_path):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    for name in ("old", "new"):
        shutil.copytree(STORED, tmp_path / "reports" / name)
    options = {"cwd": tmp_path, "env": os.environ | {"XBENCH_CACHE": str(tmp_path / "cache")}, "text": True}
    for source in blocks(page, "python"):
        (tmp_path / "mine.py").write_text(source)
        subprocess.run([sys.executable, "mine.py"], check=True, **options)
    for words in commands(page):
        done = subprocess.run([BIN / words[0], *brief(words)[1:]], capture_output=True, timeout=600, **options)
        assert done.returncode == 0 and done.stdout, (words, done.stdout, done.stderr)
        assert not re.search("unavailable|No entry was ranked", done.stdout), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [title.lower().replace(" ", "-") for title in titles], (target, anchor)


def test_every_summary_column_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/runs.md").read_text() + (ROOT / "docs/usage.md").read_text()))
    assert {re.sub("_low$|_high$", "", column) for column in xbench.load(STORED).summary.columns} <= documented
