import pytest
from support import cli

from xbench import XbenchError
from xbench.launch import assemble
from xbench.study.presets import PRESETS


def test_paths_are_relative_to_the_file_and_flags_override_it(tmp_path):
    (tmp_path / "study.toml").write_text(
        'backends = ["mine.py", "torch"]\nrounds = 7\nseed = 3\ndelimiter = ";"\n'
        "[set]\ncsv.batch_size = [1, 2]\nepochs = 2\n"
        '[[data]]\npath = "a.csv"\nskip-rows = 2\n[[data]]\npath = "/b.csv"\ndelimiter = "|"\nheader = true\n'
    )
    study = assemble({"study": tmp_path / "study.toml", "rounds": 9, "set": ["batch_size=8"], "header": False})
    assert (study.backends, study.rounds, study.seed) == ([str(tmp_path / "mine.py"), "torch"], 9, 3)
    assert study.set == {"epochs": [2], "batch_size": ["8"]}
    assert [(each.path, each.delimiter, each.skip_rows, each.header) for each in study.data] == [
        (str(tmp_path / "a.csv"), ";", 2, False),
        ("/b.csv", "|", None, False),
    ]


def test_a_saved_study_repeats_itself(tmp_path):
    choices = {"data": "x.csv", "na": ["?", ""], "set": {"csv.shuffle": [0, 9]}, "python": ["torch=/a", "torch=/b"]}
    study = assemble(choices | {"preset": "publish", "pipelines": "torch/*"})
    (tmp_path / "study.toml").write_text(study.toml())
    assert assemble({"study": tmp_path / "study.toml"}) == study
    assert (study.rounds, study.python) == (10, {"torch": ["/a", "/b"]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("round = 5", "Unknown key 'round'. Did you mean 'rounds'"),
        ('[[data]]\npath = "a"\ndelimeter = ";"', "Did you mean 'delimiter'"),
        ('[[data]]\nformat = "csv"', "needs a path"),
        ("rounds = ", "not valid TOML"),
        ('budget = "soon"', "such as 90s, 10m or 1h"),
        ("budget = -5", "such as 90s"),
        ('budget = "0s"', "Bad value for budget"),
        ("best-seconds = -1", "best_seconds, -1"),
        ("rounds = 0", "rounds, 0"),
        ('seconds = "long"', "seconds, 'long'"),
        ("seconds = nan", "seconds"),
        ('scenarios = "cvs"', "Did you mean 'csv'"),
        ('preset = "quik"', "Did you mean 'quick'"),
        ('set = ["batch_size"]', "KEY=V1,V2"),
        ("[set]\nbatch_size = []", "at least one value"),
        ('format = "lmdb"', "needs --data"),
        ('tpu = "my-tpu"', "grpc://HOST:PORT or local"),
    ],
)
def test_a_bad_study_names_its_fault(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(XbenchError, match=cause):
        assemble({"study": tmp_path / "study.toml"})


@pytest.mark.parametrize(
    ("text", "pipelines"),
    [
        ('pipelines = "torch/arrow_threads,torch/arrow_workers"', ["torch/arrow_workers"]),
        ('pipelines = "caffe2/block_cursor"\nscenarios = "parquet"', ["caffe2/cursor_per_thread"]),
        ('pipelines = "caffe2/block_cursor"\ndata = "a.csv"', ["caffe2/shared_reader"]),
        ('pipelines = "caffe2/block_cursor"\nscenarios = "stream"', ["caffe2/block_cursor"]),
        ('pipelines = "sequential"', ["tensorflow/parallel_reads", "torch/shard_workers"]),
        ('pipelines = "sequential"\nbackends = "torch,mine.py"', ["sequential"]),
        ('pipelines = "simd_threads"', ["simd_threads"]),
        ('pipelines = "simd_threads"\nbackends = "torch"', ["torch/simd_workers"]),
    ],
)
def test_a_files_deleted_pipelines_are_replaced(tmp_path, text, pipelines):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    (tmp_path / "study.toml").write_text(text)
    assert assemble({"study": tmp_path / "study.toml"}).pipelines == pipelines


def test_a_replacement_is_said_once_and_saved(tmp_path):
    text = 'scenarios = "csv"\nbackends = "caffe2"\nbaseline = "caffe2/block_cursor:2"\nset = "workers=2"'
    (tmp_path / "study.toml").write_text(text)
    done = cli("matrix", "--study", tmp_path / "study.toml", "--dry-run")
    assert done.returncode == 0
    assert " ".join((done.stdout + done.stderr).split()).count("block_cursor:2 by caffe2/shared_reader:2") == 1
    assert "block_cursor" not in assemble({"study": tmp_path / "study.toml"}).toml()


@pytest.mark.parametrize("flag", ["pipelines", "baseline"])
def test_a_flags_deleted_pipeline_is_refused(flag):
    with pytest.raises(XbenchError, match=r"was deleted\. Use tensorflow/blocks\."):
        assemble({flag: "tensorflow/stacks"})


@pytest.mark.parametrize(("given", "seconds"), [("90s", 90), (90, 90), ("10m", 600), ("1.5 min", 90), ("2H", 7200)])
def test_a_budget_is_a_duration_and_is_saved(tmp_path, given, seconds):
    study = assemble({"budget": given})
    assert study.budget == seconds and study.seconds < PRESETS["standard"].seconds
    (tmp_path / "study.toml").write_text(study.toml())
    assert assemble({"study": tmp_path / "study.toml"}) == study


def test_seconds_and_best_seconds_each_default_to_the_presets():
    def times(**choices):
        study = assemble(choices)
        return study.seconds, study.best_seconds

    standard = PRESETS["standard"]
    assert times() == (standard.seconds, standard.best_seconds)
    assert times(seconds=0.2) == (0.2, standard.best_seconds)
    assert times(best_seconds=3) == (standard.seconds, 3)
