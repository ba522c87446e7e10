"""The conformance suite: a backend's pipelines, proved on awkward little datasets."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from xbench.datasets.model import DataSpec
from xbench.formats import lmdb
from xbench.plan import entries
from xbench.plan.study import Study
from xbench.results.model import FAULTS, BackendInfo, Trial, Value
from xbench.runner import planning
from xbench.runner.freshness import STALE
from xbench.runner.observer import Observer
from xbench.runner.site import Site
from xbench.runner.verifying import verify


@dataclass(frozen=True)
class Exercise:
    scenario: str
    title: str
    advice: str
    settings: dict[str, Value] = field(default_factory=dict)
    # A path within the folder that `write_samples` fills.
    sample: str | None = None


@dataclass(frozen=True)
class Outcome:
    exercise: Exercise
    pipeline: str
    status: str
    reason: str

    @property
    def is_fault(self) -> bool:
        return self.status in (*FAULTS, "unavailable") or self.reason.startswith(STALE)


def exercises() -> Iterator[Exercise]:
    whole = "Deliver every record once, unchanged, and the last batch even if it is short."
    nuls = f"{whole} Values may end in NULs, which NumPy's 'S' type strips: use dtype=object."
    refuse = "Follow the workload's fields, or raise xbench.Unsupported."
    share = "Give each worker its own share, and let a worker have none."
    for scenario, small in (("csv", {"columns": 3}), ("stream", {"record_bytes": 20}), ("db", {"record_bytes": 20})):
        usual: dict[str, Value] = {**small, "records": 203}
        shards: dict[str, Value] = {} if scenario == "db" else {"files": 3}
        one_file: dict[str, Value] = {} if scenario == "db" else {"files": 1}
        title = {"csv": "uneven shards", "stream": "uneven shards, trailing NULs", "db": "trailing NULs"}[scenario]
        yield Exercise(scenario, f"{title} and a partial batch", whole if scenario == "csv" else nuls, usual | shards)
        yield Exercise(scenario, "one record", f"{whole} {share}", usual | one_file | {"records": 1})
        yield Exercise(scenario, "more workers than files", share, usual | one_file | {"workers": 3})
        yield Exercise(scenario, "two epochs", "Deliver each record work.epochs times.", usual | {"epochs": 2})
        yield Exercise(
            scenario, "a shuffle", "Shuffle the records, not only files or batches.", usual | {"shuffle": 50}
        )
        seeded = "Seed from work.seed, and take from workers in a fixed order."
        yield Exercise(scenario, "a fixed order", seeded, usual | {"deterministic": True})
        ranks = "Read only the share of work.rank, with no padding, even where files are fewer than ranks."
        yield Exercise(scenario, "three ranks", ranks, usual | one_file | {"ranks": 3})
    yield Exercise("csv", "a header, quotes and missing values", refuse, sample="table.csv")
    yield Exercise("csv", "line breaks in quoted cells", refuse, sample="multiline.csv")
    yield Exercise("csv", "only text columns", refuse, {"dtype": "string", "columns": 2, "records": 40})
    for kind in ("text", "fixed", "example"):
        yield Exercise("stream", f"format={kind}", refuse, {"format": kind, "record_bytes": 20, "records": 203})
    yield Exercise("stream", "gzip", refuse, {"compression": "gzip", "record_bytes": 20, "records": 203})
    for kind in ("leveldb", "minidb"):
        yield Exercise("db", f"format={kind}", refuse, {"format": kind, "record_bytes": 20, "records": 203})
    yield Exercise("db", "a named sub-database", refuse, sample="named.lmdb")
    yield Exercise("glob", "a partial batch", whole, {"width": 3, "files": 7})
    yield Exercise("glob", "one file", whole, {"width": 1, "depth": 1, "files": 1})
    hidden = "Escape work.root, and skip names that start with a dot, as Python's glob does."
    yield Exercise("glob", "odd folder names and hidden files", hidden, sample="tree [é*]/*/*t")
    yield Exercise("glob", "a recursive pattern", f"List files only. {refuse}", sample="tree [é*]/**/*")


def write_samples(folder: Path) -> None:
    rows = "".join(
        f'{n}.5,"a, ""b"" é{n}",{"NA" if n % 7 == 0 else n},{"" if n % 5 == 0 else "x"}\n' for n in range(40)
    )
    (folder / "table.csv").write_text("size,name,count,mark\n" + rows, "utf-8")
    (folder / "multiline.csv").write_text("size,name\n" + "".join(f'{n},"one\n{n}"\n' for n in range(40)))
    lmdb.write(str(folder / "named.lmdb"), [[(b"%03d" % n, b"value %d\0" % n) for n in range(40)]], "train")
    for name in ("a b/1.txt", "a b/t", "a b/.2.txt", "a[1]/3.txt", "a1/deep/4.txt", ".git/5.txt"):
        (path := folder / "tree [é*]" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def attempt(
    exercise: Exercise, folder: Path, site: Site, backend: BackendInfo, fresh: set[tuple[str, ...]]
) -> list[Outcome]:
    """Prove each pipeline that claims to do this. `fresh` remembers which were checked for stale values already."""
    settings = {"batch_size": 16, "workers": 2} | exercise.settings
    sub_db = "train" if exercise.scenario == "db" else None
    data = [DataSpec(str(folder / exercise.sample), sub_db=sub_db)] if exercise.sample else []
    study: Study = site.study.model_copy(
        update={
            "scenarios": [exercise.scenario],
            "set": {key: [value] for key, value in settings.items()},
            "data": data,
        }
    )
    own = planning.own_data(study, Observer())
    draft = planning.draft(study, own, 1)[0]
    draft = replace(draft, preset=replace(draft.preset, classic_pipelines=True))
    case = replace(draft.case, entries=list(entries.entries_of(draft, backend, [])))
    claimed = [entry for entry in case.entries if entry.status == "ok"]
    if not claimed:
        return []
    dataset = site.prepare(case, planning.data_of(draft, own))
    outcomes = []
    for entry in claimed:
        key = case.scenario, entry.pipeline, dataset.format
        sites = [site] * int(case.settings.get("ranks", 1))
        line = verify(
            sites, case, entry, dataset, Trial(case.name, entry.name, "proof"), fresh=key not in fresh, sampled=False
        )
        outcomes.append(Outcome(exercise, entry.pipeline, line.status, line.reason))
        if line.status == "ok" or line.reason.startswith(STALE):
            fresh.add(key)
    return outcomes
