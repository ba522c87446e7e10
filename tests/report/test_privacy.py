from dataclasses import replace

import pytest
from report.made_up import Contest, make_run, one_case
from report.made_up import Contestant as C

from xbench.report import write_reports
from xbench.report.privacy import Scrubber


@pytest.fixture
def scrubber(monkeypatch):
    def make(user="root", host="vm", home="/root", **manifest):
        monkeypatch.setattr("getpass.getuser", lambda: user)
        monkeypatch.setattr("socket.gethostname", lambda: host)
        monkeypatch.setenv("HOME", home)
        return Scrubber(one_case(C("torch/x"), **manifest).manifest)

    return make


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("--data /home/alice/sets/a.csv", "--data ~/sets/a.csv"),
        ("--data=/root/a.csv", "--data=~/a.csv"),
        ("open('/Users/alice')", "open('~')"),
        ("/mnt/nfs/home/alice/a.csv: gone", "~/a.csv: gone"),
        ("file:///scratch/alice/sets/a.csv", "…/a.csv"),
        ("--python torch=/scratch/alice/env/bin/python", "--python torch=…/python"),
        ("--scheduler tls://node7.lab.example:8786", "--scheduler tls://<host>:8786"),
        ("ftp://alice:secret@files.example/x", "ftp://<host>/x"),
        ("refused by node7:8786, 10.1.2.3 and fe80::1ff:fe23:4567", "refused by <host>:8786, <host> and <host>"),
        ("alice@node7: denied", "<user>@<host>: denied"),
        ("user root on host vm", "user <user> on host <host>"),
    ],
)
def test_private_shapes_are_masked_whoever_writes_the_report(scrubber, text, scrubbed):
    assert scrubber().text(text) == scrubbed


@pytest.mark.parametrize(
    "text",
    [
        "os.scandir(work.root)  # the root of the tree, on a vm",
        'glob(f"{root}/*/part/*.dat"); rows[start:10000]; a / b / c; x[1:2:3]',
        "@backend.pipeline('db') torch/arrow:2@1 reader.py:1234 at 12:30:45",
        "/job:worker/replica:0/task:0/device:CPU:0 /proc/self/io 127.0.0.1:2222",
        "See https://www.tensorflow.org/guide/data and pip install 'xbench[torch]'",
    ],
)
def test_ordinary_text_is_left_alone(scrubber, text):
    assert scrubber().text(text) == text


def test_distinctive_names_are_masked_wherever_they_stand(scrubber):
    scrub = scrubber("alice", "node7.lab.example", "/nfs/u/alice")
    assert scrub.text("alice_sales.csv on node7, in /nfs/u/alice; malice") == "<user>_sales.csv on <host>, in ~; malice"


def test_names_are_learned_from_the_run_itself(scrubber):
    scrub = scrubber(command="xbench matrix --data /home/alice/a.csv", study={"scheduler": "node7:8786"})
    assert scrub.text("alice can't reach node7") == "<user> can't reach <host>"


@pytest.mark.parametrize(
    "source",
    [
        "return x@weights + self.a@self.bias",
        "mean = total /count/scale",
        "path = base /home/name",
        "keep = ~mask/2",
        "rows = table[:, start:10000]; sizes = {'a': 1, rows:4096}; f = lambda n:1000",
        "alice = node7(alice_rows, user=root)",
        'print(f"{x@weights} {rows:10000} {{literal}} {root}/a/b")',
        "quote = '#'; y = x@weights  # it's a product\nz = x@weights",
        'a = "\\""; y = x@weights; b = ""',
        "    lambda work: (x@weights,",
    ],
)
def test_code_is_printed_as_it_was_written(scrubber, source):
    assert scrubber("alice", "node7").source(source) == source


@pytest.mark.parametrize(
    ("source", "scrubbed"),
    [
        ("y = x@weights  # from bob@gpu7", "y = x@weights  # from <user>@<host>"),
        ("load(b'/home/bob/w')@weights", "load(b'~/w')@weights"),
        ('"""Bob\'s "copy".\n\nIn /home/bob/a.\n"""\nx@weights', '"""Bob\'s "copy".\n\nIn ~/a.\n"""\nx@weights'),
        ('f"/home/bob/{x@weights}.csv"', 'f"~/{x@weights}.csv"'),
        ("f\"{find('/home/bob')}\"", "f\"{find('~')}\""),
        ('f"{find("/home/bob")}"', 'f"{find("~")}"'),
        ('f"{{bob@gpu7}}"', 'f"{{<user>@<host>}}"'),
        ('f"ftp://bob:{password}@gpu7/{name}"', 'f"ftp://<host>/{name}"'),
        ('connect(host="vm", user="root")', 'connect(host="<host>", user="<user>")'),
        ("open('/home/bob/unclosed", "open('~/unclosed"),
    ],
)
def test_strings_and_comments_in_source_are_masked(scrubber, source, scrubbed):
    assert scrubber().source(source) == scrubbed


def test_a_report_prints_source_that_can_be_pasted(tmp_path):
    run = one_case(C("a/x"), path=tmp_path)
    backend = run.manifest.backends[0]
    backend.pipelines[0] = replace(backend.pipelines[0], source="return x@weights  # bob@gpu7")
    backend.helpers["mine.read"] = "return y@weights"
    text = write_reports(run).with_name("sources.md").read_text()
    assert "return x@weights  # <user>@<host>" in text
    assert "return y@weights" in text


def test_no_report_file_holds_a_private_text_or_a_record(tmp_path):
    entries = [C("a/x"), C("b", status="unavailable", reason="no /home/alice/b.py")]
    entries.append(C("a/y", status="failed", reason="ValueError: can't convert string to float: 'Jane Roe'"))
    contest = Contest("csv data=alice.csv", entries, data=0, notes=("Read /home/alice/alice.csv as UTF-16.",))
    run = make_run([contest], tmp_path, command="xbench matrix --data /home/alice/alice.csv")
    run.manifest.backends[0].helpers["mine.read"] = "PATH = '/home/alice/sets'"
    write_reports(run)
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert "alice" not in file.name + file.read_text() and "Jane" not in file.read_text()
    assert "can't convert string to float" in (tmp_path / "report.md").read_text()
    assert "as UTF-16" in (tmp_path / "report.md").read_text()
