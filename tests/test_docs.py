"""The docs' `sh` blocks are run, page by page and in order, with each measurement made as small as it can be."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer
from support import BIN, NO_TIME, ROOT, cli

import xbench
from xbench.cli.main import app

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
STORED = ROOT / "tests" / "results" / "stored" / "format-1"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("xbench")]


def brief(words):
    if words[1] == "versus":
        return [*words, "--rounds=1", "--seconds=0", "--method=solo"]
    if words[1] != "matrix" or {"--resume", "--dry-run"} & set(words):
        return words
    extra = ["--rounds=1", *NO_TIME, "--method=solo"]
    if "fixtures/study.toml" in words:
        extra.append("--pipelines=*cursor")
    if not {"--data", "--study"} & set(words):
        # Fewer rows would be slower, since a block of Parquet is filled from as many epochs as it takes.
        extra.append("--set=records=600" if "parquet" in words else "--set=records=40")
    if {"image", "parquet"} & set(words):
        # The usual buffer would take many epochs of so few records to fill.
        extra.append("--set=shuffle=8")
    if "image" in words:
        # A usual batch of images takes so long that the pilot would watch it for seconds.
        extra.append("--set=batch_size=2")
    if not {"--backends", "--study"} & set(words):
        extra.append("--backends=caffe2")
    return [*words, *extra]


def is_run_elsewhere(words, page):
    """Tell whether another test runs this slow command, so that it need only be parsed here."""
    if words[1] == "calibrate" or "placement=cluster" in words:
        return True
    return words[1] == "versus" and page != README and words in commands(README)


def parse(words):
    """Raise a usage error if the command would not take these words."""
    group = typer.main.get_command(app)
    group.commands[words[1]].make_context(words[1], words[2:])


def run(words, folder):
    if words[0] == "xbench":
        return cli(*brief(words)[1:], cwd=folder)
    return subprocess.run([BIN / words[0], *words[1:]], capture_output=True, text=True, cwd=folder, timeout=600)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_work(page, tmp_path, monkeypatch, kept_trials):
    monkeypatch.setenv("XBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    for name in ("old", "new"):
        shutil.copytree(STORED, tmp_path / "reports" / name)
    for source in blocks(page, "python"):
        (tmp_path / "mine.py").write_text(source)
        subprocess.run([sys.executable, "mine.py"], check=True, cwd=tmp_path)
    for words in commands(page):
        if is_run_elsewhere(words, page):
            parse(words)
            continue
        done = run(words, tmp_path)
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
