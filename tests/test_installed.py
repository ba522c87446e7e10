"""xbench as it is installed outside the checkout, in an environment that lacks TensorFlow and PyTorch."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from support import NO_TIME, ROOT, cli, measure

import xbench

BRIEF = ["--set=records=100", "--rounds=1", *NO_TIME, "--method=solo"]


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, words)], check=True)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    junk = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "reports")
    source = shutil.copytree(ROOT, folder / "source", ignore=junk)
    plugin = source / "fixtures" / "polars_plugin"
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, source, plugin)
    shutil.rmtree(source)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    packages = next(folder.glob("env/lib/*/site-packages"))
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith(("xbench", "__editable__", "tensorflow", "torch", "__pycache__")):
            (packages / path.name).symlink_to(path)
    pip("--python", folder / "env/bin/python", "install", "--no-deps", *folder.glob("*.whl"))
    return folder


def test_the_wheel_holds_only_its_own_packages(elsewhere):
    names = zipfile.ZipFile(next(elsewhere.glob("xbench-*.whl"))).namelist()
    tops = {name.partition("/")[0] for name in names if ".dist-info" not in name}
    assert tops == {
        "xbench",
        "xbench_tensorflow",
        "xbench_torch",
        "xbench_dataloader",
        "xbench_caffe2",
        "xbench_grain",
        "xbench_datasets",
        "xbench_webdataset",
    }


def test_the_main_job_runs_with_an_installed_plugin_and_names_what_is_missing(elsewhere):
    command = [elsewhere / "env/bin/xbench", "matrix", "--scenarios=csv,db", *BRIEF, "--out=run"]
    subprocess.run(command, cwd=elsewhere, check=True, capture_output=True)
    summary = xbench.load(elsewhere / "run").summary
    assert set(zip(summary["backend"], summary["status"], strict=True)) == {
        ("tensorflow", "unavailable"),
        ("torch", "unavailable"),
        ("caffe2", "ok"),
        ("polars", "ok"),
    }
    assert "torch is not installed: pip install torch" in summary.query("backend == 'torch'")["reason"].iloc[0]
    assert (elsewhere / "run" / "report.html").exists()


def test_two_environments_are_rivals_in_the_same_rounds(elsewhere, tmp_path):
    pythons = {"caffe2": [sys.executable, elsewhere / "env/bin/python"], "torch": [elsewhere / "env/bin/python"]}
    summary = measure(tmp_path, "caffe2", "torch", pipelines="cursor", python=pythons).summary
    assert summary.set_index("entry")["status"].to_dict() == {
        "caffe2/cursor@1": "ok",
        "caffe2/cursor@2": "ok",
        "torch": "unavailable",
    }
    assert summary["ratio"].notna().sum() == 2


@pytest.mark.parametrize(("python", "cause"), [("/no/such/python", "Can't start"), ("/bin/true", "can't run xbench")])
def test_an_interpreter_without_xbench_is_a_clear_error(tmp_path, python, cause):
    done = cli("matrix", "--backends=caffe2", f"--python=caffe2={python}", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr and not list(tmp_path.iterdir())
