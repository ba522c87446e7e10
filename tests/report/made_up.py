"""Runs with known answers, made without measuring anything."""

import math
import random
import re
from dataclasses import dataclass, field, replace

from xbench import scenarios
from xbench.reporting import Run, use_of
from xbench.results.model import BackendInfo, Case, DatasetInfo, Entry, Machine, Manifest, PipelineInfo, Trial

RECORDS = 10_000


@dataclass
class Contestant:
    """An entry, its true rate, and what else its trials record."""

    name: str
    rate: float = 1000
    # The standard deviation of the logarithm of each figure.
    noise: float = 0.005
    label: str = "stock"
    status: str = "ok"
    reason: str = ""
    supports: tuple = ()
    control_of: str = ""
    cores: float = 1
    wait: float = 0.002
    utilisation: float | None = None
    timed: dict = field(default_factory=dict)
    proof: dict = field(default_factory=dict)


@dataclass
class Contest:
    name: str
    contestants: list
    settings: dict = field(default_factory=dict)
    machine: str = "local"
    question: int | None = None
    data: int | None = None
    records: int = RECORDS
    notes: tuple = ()


def one_case(*contestants, name="csv", settings=None, **choices):
    return make_run([Contest(name, list(contestants), settings or {})], **choices)


def make_run(contests, path=None, rounds=5, finished=None, draw=1, **manifest):
    rng = random.Random(draw)
    plan, trials, pipelines = [], [], {}
    for contest in contests:
        scenario = contest.name.split()[0]
        entries = [_entry(each) for each in contest.contestants]
        settings = _named_settings(contest.name) | {"batch_size": 256} | contest.settings
        plan.append(Case(contest.name, scenario, settings, entries, contest.data, contest.question))
        for each, entry in zip(contest.contestants, entries, strict=True):
            source = f"def {entry.pipeline}(work):\n    return read(work)\n"
            info = PipelineInfo(scenario, entry.pipeline, entry.label, [], False, "Reads it.", source, ["mine.read"])
            pipelines.setdefault(entry.backend, {}).update({(scenario, entry.pipeline): info} if entry.pipeline else {})
            trials += _trials(contest, each, rounds if finished is None else finished, rng)
    helpers = {"mine.read": "def read(work):\n    return open(work.path)\n"}
    backends = [
        BackendInfo(name, caveat=f"A caveat on {name}.", pipelines=list(own.values()), helpers=helpers, import_s=0.5)
        for name, own in pipelines.items()
    ]
    backends = [replace(backend, is_built_in=True) for backend in backends]
    names = dict.fromkeys(name for contest in contests for name in contest.machine.split(" + "))
    stored = Manifest(
        *(1, "xbench matrix", "2026-01-02T03:04:05+00:00", 0, rounds, 0.4, "standard", None, {}, plan, backends),
        [Machine(name, "Example CPU", 2, 2, 8.0, "Linux 6.1") for name in names],
        {"xbench": "0.1.0", "python": "3.11.2"},
        {c.name: DatasetInfo("table", "csv", c.records, "d1", 2**20, 1, list(c.notes)) for c in contests},
    )
    return Run(path, replace(stored, **manifest), trials)


def views(run):
    return use_of(run.manifest).views(run)


def _named_settings(name):
    """Return the settings that a case's name gives, and the default of the one that its plain name needs."""
    scenario = name.split()[0]
    if scenario not in scenarios.NAMES:
        return {}
    known = {setting.name: setting for setting in scenarios.settings_of(scenario)}
    kind = scenarios.get(scenario).title[0]
    named = {key: known[key].parse(value) for key, value in re.findall(r" (\w+)=(\S+)", name) if key in known}
    return {kind: known[kind].default} | named


def _entry(each):
    backend, pipeline, workers = re.match(r"([^/]*)/?(.*?)(?::(\d+))?$", each.control_of or each.name, re.S).groups()
    entry = Entry(each.name, backend, pipeline, each.label, workers and int(workers))
    entry = replace(entry, supports=list(each.supports), control_of=each.control_of)
    return replace(entry, status=each.status, reason=each.reason) if each.status == "unavailable" else entry


def _trials(contest, each, rounds, rng):
    if each.status == "unavailable":
        return []
    base = Trial(
        contest.name, each.name, "proof", each.status, each.reason, machine=contest.machine, records=contest.records
    )
    proof = replace(base, digest="d1", peak_memory_mb=40 * each.cores, **{"containers": "Python lists"} | each.proof)

    def noisy(value):
        return value * math.exp(rng.gauss(0, each.noise))

    def timed(number):
        seconds = 2 * contest.records / noisy(each.rate)
        figures = {"seconds": seconds, "cpu_seconds": noisy(seconds * each.cores), "first_batch_s": noisy(each.wait)}
        figures |= {"second_batch_s": 2e-5, "further_batch_s": 1e-5, "pass_start_s": seconds / 100}
        figures["utilisation"] = each.utilisation and min(1, noisy(each.utilisation))
        return replace(base, kind="timed", round=number, method="turns", **{"passes": 2} | figures | each.timed)

    return [proof, *(timed(number + 1) for number in range(rounds if each.status == "ok" else 0))]


def standard_contests():
    """As many cases and backends as the standard and storage presets have together."""
    three = ("tensorflow", "torch", "caffe2")
    five = (*three, "grain", "datasets")
    cases = {
        "glob width=10 depth=2 files=500": three,
        "glob width=10 depth=2 files=500 latency_ms=20": three,
        "csv dtype=float columns=64": three,
        "csv dtype=string columns=4": three,
        "stream format=tfrecord record_bytes=1024": three,
        "stream format=example record_bytes=1024": three,
        "stream format=text record_bytes=1024": three,
        "stream format=tfrecord record_bytes=1024 latency_ms=20": three,
        "db format=lmdb record_bytes=4096": three,
        "image format=folder shuffle=1000": five,
        "image format=tar shuffle=1000": (*five, "webdataset"),
        "image format=tfrecord shuffle=1000": (*three, "grain"),
        "image format=parquet shuffle=1000": five,
        "image format=array_record shuffle=1000": (*three, "grain"),
        "image format=tar shuffle=1000 latency_ms=20": (*five, "webdataset"),
        "parquet table=clicks shuffle=1000": five,
        "parquet table=tokens shuffle=1000": five,
    }
    rng = random.Random(0)
    contests = []
    for name, backends in cases.items():
        entries = []
        for backend in backends:
            rate = rng.uniform(1e5, 1e6)
            has_text = "image" not in name and "float" not in name
            proof = {"containers": "string tensors"} if has_text and backend == "tensorflow" else {}
            label = "plain" if backend == "torch" and "image" not in name and "csv" not in name else "stock"
            entries.append(Contestant(f"{backend}/arrow_workers:2", rate, 0.03, "tuned", wait=1e3 / rate, proof=proof))
            entries.append(Contestant(f"{backend}/stock", rate * rng.uniform(0.1, 0.8), 0.03, label, wait=0.1))
        contests.append(Contest(name, entries))
    return contests


def classic_contests():
    """The five questions, with answers that the tests know."""
    one, streams, C = {"batch_size": 1}, ("placement",), Contestant
    contests = []
    for files in (100, 10_000):
        listers = [C("tensorflow/list_files", wait=files * 1e-4), C("caffe2/scandir_cursor", 9e5, wait=1e-4)]
        listers.append(C("torch/lazy_glob", 2e4, noise=0.2, wait=1e-3))
        contests.append(Contest(f"glob files={files}", listers, one | {"files": files}, question=1, records=10 * files))
    for columns, fused in ((4, 8000), (64, 4000), (256, 2000)):
        parsers = [C("tensorflow/per_line", 2000, timed={"drain_s": 0.5}), C("tensorflow/fused", fused)]
        parsers.append(C("torch/csv_module", 1e6 / columns))
        contests.append(Contest(f"csv columns={columns}", parsers, one | {"columns": columns}, question=2))
    for calls, ordered in ((1, True), (2, True), (1, False), (2, False)):
        readers = [C(f"tensorflow/interleave_map_and_batch:{n}", 5e4 * n * calls) for n in (1, 2)]
        readers.append(C("tensorflow/flat_map_batch_decode", 5e4))
        name = f"csv parser_calls={calls} deterministic={ordered}".lower().replace(" deterministic=false", "")
        contests.append(Contest(name, readers, {"parser_calls": calls, "deterministic": ordered}, question=3))
    for kind in ("text", "fixed"):
        readers = [C("tensorflow/streaming_files", 1e4, supports=streams), C("tensorflow/interleave:2", 1e5)]
        readers += [C("tensorflow/data_service", 5e4, supports=streams), C("torch/shards", 2e5)]
        settings = {"format": kind, "placement": "cluster"}
        contests.append(Contest(f"stream format={kind} placement=cluster", readers, settings, question=4))
    readers = [C("caffe2/cursor", 1e6), *(C(f"caffe2/shared_reader:{n}", 5e5 / n) for n in (1, 2, 4))]
    return [*contests, Contest("db format=lmdb", readers, question=5)]
