import re

import pytest
from support import cli

import xbench

URLS = ["s3://bucket/x", "gs://bucket/part-*.csv", "simplecache::s3://bucket/x"]


def refused(url):
    return pytest.raises(xbench.XbenchError, match=f"{re.escape(url)} is a URL.* must be mounted")


@pytest.mark.parametrize("url", URLS)
def test_a_url_is_refused_as_it_was_typed(url, tmp_path):
    with refused(url):
        xbench.run(data=url, out=tmp_path / "run")
    (tmp_path / "study.toml").write_text(f'[[data]]\npath = "{url}"\n')
    with refused(url):
        xbench.run(study=tmp_path / "study.toml", out=tmp_path / "run")


@pytest.mark.parametrize("command", [["inspect"], ["matrix", "--scenarios", "glob", "--data"]])
def test_the_commands_say_to_mount_it(command, tmp_path):
    done = cli(*command, "s3://bucket/*", cwd=tmp_path)
    assert done.returncode == 2
    assert "Error: s3://bucket/* is a URL" in done.stderr
