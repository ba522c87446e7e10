"""What can be said of a run as a whole."""

from collections import Counter
from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings.cautions import case_cautions
from xbench.report.findings.standings import UTILISATION, Row, Standings
from xbench.results.model import FAULTS, Manifest
from xbench.results.statistics import LEAST_ROUNDS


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


def wins(cases: Sequence[Standings]) -> list[str]:
    """A count of verdicts, which is the one thing that can be said across cases and machines."""
    contests = [standings for standings in cases if _backends_compete_on_speed(standings)]
    if len(contests) < 2:
        return []
    winners = Counter(standings.winning_backend() for standings in contests)
    undecided = winners.pop(None, 0)
    if not winners:
        return []
    if len(contests) == len(cases):
        sentence = f"Of these {len(cases)} cases, "
    else:
        sentence = f"Of the {len(contests)} cases here in which backends competed on speed, "
    sentence += words.join(f"{backend} won {amount}" for backend, amount in winners.most_common())
    if undecided:
        sentence += f"; in {undecided}, no backend was shown to be ahead"
    return [f"{sentence}."]


def alerts(manifest: Manifest, cases: Sequence[Standings]) -> list[str]:
    rows = []
    for standings in cases:
        rows += standings.rows
    found = []
    if any(_is_unfinished(row, manifest) for row in rows):
        found.append("This run is unfinished, so some entries lack rounds. Go on with --resume.")
    if manifest.rounds < LEAST_ROUNDS:
        found.append(f"With under {LEAST_ROUNDS} rounds there are no verdicts: these figures are a first look.")
    if not found:
        found += _cases_with_cautions(cases)
    faults = Counter(row.status for row in rows if row.status in FAULTS)
    if faults:
        tally = words.tally(faults.items())
        found.append(f"Some entries are not ranked because of faults: {tally}. Each case gives the reasons.")
    return found


def caveats(manifest: Manifest) -> list[str]:
    """Each backend's caveat, after its name unless the caveat gives it."""
    by_backend = {backend.name: backend.caveat for backend in manifest.backends if backend.caveat}
    found = []
    for name, caveat in by_backend.items():
        if name.lower() in caveat.lower():
            found.append(caveat)
        else:
            found.append(f"{name}: {caveat}")
    return found


def _backends_compete_on_speed(standings: Standings) -> bool:
    backends = {row.entry.host for row in standings.contenders}
    return standings.metric is not UTILISATION and len(backends) > 1


def _is_unfinished(row: Row, manifest: Manifest) -> bool:
    can_go_on = row.entry.status == "ok" and all(trial.status == "ok" for trial in row.measured.trials)
    return can_go_on and row.rounds < manifest.rounds


def _cases_with_cautions(cases: Sequence[Standings]) -> list[str]:
    doubted = [standings for standings in cases if case_cautions(standings)]
    if not doubted:
        return []
    return [f"{words.count(len(doubted), 'case has', 'cases have')} cautions; read them before quoting a figure."]
