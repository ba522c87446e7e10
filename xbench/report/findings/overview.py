"""What can be said of a run as a whole."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings.cautions import on_quoted_entries, on_whole_case
from xbench.report.findings.labels import short_names
from xbench.report.findings.standings import Row, Standings
from xbench.results.model import FAULTS, BackendInfo, Manifest
from xbench.results.statistics import LEAST_ROUNDS

_MOST_CAUTIONS = 2
# A built-in backend whose caveat is about these formats alone.
_CAVEAT_FORMATS = {"tensorflow": ("lmdb", "leveldb", "minidb", "tar", "parquet")}


def conditions(manifest: Manifest, cases: Sequence[Standings]) -> str:
    if len(manifest.machines) == 1:
        machine = manifest.machines[0]
        hardware = f"{words.count(machine.cpus_used, 'CPU')} of {machine.cpu}"
        if machine.cpu_quota and machine.cpu_quota < machine.cpus_used:
            hardware += f", throttled to {machine.cpu_quota:g}"
    else:
        hardware = words.count(len(manifest.machines), "machine")
    ranked = sum(len(standings.ranked) for standings in cases)
    entries = sum(len(standings.rows) for standings in cases)
    date = manifest.started[:10]
    facts = [
        f"xbench, {date}",
        hardware,
        words.count(manifest.rounds, "round"),
        f"{ranked} of {words.count(entries, 'entry', 'entries')} verified and ranked",
    ]
    return " · ".join(facts)


def alerts(manifest: Manifest, cases: Sequence[Standings], leading: Sequence[Standings]) -> list[str]:
    """What must stand beside the headline, which is about the `leading` cases."""
    rows = []
    for standings in cases:
        rows += standings.rows
    found = []
    if any(_is_unfinished(row, manifest) for row in rows):
        found.append("This run is unfinished, so some entries lack rounds. Go on with --resume.")
    if manifest.rounds < LEAST_ROUNDS:
        found.append(f"With under {LEAST_ROUNDS} rounds there are no verdicts: these figures are a first look.")
    found += _cautions(leading) + _left_out(manifest, leading)
    faults = Counter(row.status for row in rows if row.status in FAULTS)
    if faults:
        tally = words.tally(faults.items())
        found.append(f"Some entries are not ranked because of faults: {tally}. Each case gives the reasons.")
    return found


def caveats(cases: Sequence[Standings]) -> list[str]:
    """Those that apply to these cases, each after its backend's name unless it gives that."""
    found = []
    for standings in cases:
        for backend in standings.manifest.backends:
            if not backend.caveat or not _applies(backend, standings):
                continue
            if backend.name.lower() in backend.caveat.lower():
                found.append(backend.caveat)
            else:
                found.append(f"{backend.name}: {backend.caveat}")
    return list(dict.fromkeys(found))


def _applies(backend: BackendInfo, standings: Standings) -> bool:
    if not any(row.entry.host == backend.key for row in standings.ranked):
        return False
    formats = _CAVEAT_FORMATS.get(backend.name)
    return formats is None or (standings.dataset is not None and standings.dataset.format in formats)


def _is_unfinished(row: Row, manifest: Manifest) -> bool:
    can_go_on = row.entry.status == "ok" and all(trial.status == "ok" for trial in row.measured.trials)
    return can_go_on and row.rounds < manifest.rounds


def _left_out(manifest: Manifest, cases: Sequence[Standings]) -> list[str]:
    """Those that might have changed the answer, though they have no fault."""
    found = []
    missing = [backend.key for backend in manifest.backends if backend.status == "unavailable"]
    if missing:
        found.append(f"Not installed, and so not compared: {words.join(missing)}.")
    refused = []
    for standings in cases:
        refused += [row.name for row in standings.rows if row.status == "unsupported" and row.entry.status == "ok"]
    if refused:
        found.append(f"Refused, for the reasons that each case gives: {words.join(dict.fromkeys(refused), most=3)}.")
    return found


def _cautions(cases: Sequence[Standings]) -> list[str]:
    """The gravest first."""
    if len(cases) == 1:
        return on_whole_case(cases[0]) + on_quoted_entries(cases[0])
    places: dict[str, list[str]] = defaultdict(list)
    for cautions_of in (on_whole_case, on_quoted_entries):
        for standings, name in short_names(cases).items():
            for caution in cautions_of(standings):
                places[caution].append(name)
    cautions = list(places)
    found = [f"{words.join(places[caution], most=3)}: {caution}" for caution in cautions[:_MOST_CAUTIONS]]

    others = []
    for caution in cautions[_MOST_CAUTIONS:]:
        others += places[caution]
    if others:
        found.append(f"Before quoting {words.join(dict.fromkeys(others), most=3)}, read the cautions given there.")
    return found
