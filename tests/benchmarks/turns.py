"""Whether turns of 25 ms bias a ratio, against turns of 1 s in the same run."""

import random
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import combinations

from benchmarks.overhead import first_standard_case
from benchmarks.rows import Row, ratio
from xbench.launch import assemble
from xbench.matrix.experiment import Matrix
from xbench.results import statistics
from xbench.site.player import Player
from xbench.site.schedule import schedule
from xbench.site.turns import TURN_S, Pace
from xbench.trial.counters import EARLIER_RECORDS, RECORDS
from xbench.trial.goals import Goal
from xbench.trial.server import TrialServer

LONG_TURN_S = 1
BLOCKS = 20
BEST = {
    "float CSV": ("csv", ["tensorflow/arrow", "torch/arrow_workers", "caffe2/shared_reader"]),
    "LMDB": ("db", ["tensorflow/cursor", "torch/iterable", "caffe2/cursor"]),
}


def goals():
    for title, (scenario, pipelines) in BEST.items():
        backends = [name.partition("/")[0] for name in pipelines]
        experiment = Matrix(assemble({"scenarios": scenario, "backends": backends, "pipelines": pipelines}))
        with closing(experiment.open_site()) as site:
            case, contenders = first_standard_case(experiment, site)
            kept = site.run(_share_kept_in_short_turns, case, contenders)
        for one, other in combinations(backends, 2):
            yield ratio(f"{title}: {one} / {other}", kept[one], kept[other], 0.95, 1.05)
        shares = [statistics.mean(each).value for each in kept.values()]
        yield Row(f"{title}: the throughputs themselves", "none", f"{min(shares):.2f} to {max(shares):.2f}", True)


def _share_kept_in_short_turns(stage, contenders):
    """Return each backend's throughput in short turns over that in long ones, block by block."""
    rng = random.Random(0)
    kept = defaultdict(list)
    with ExitStack() as trials:
        players = [_started(stage, contender, trials) for contender in contenders]
        for _ in range(BLOCKS):
            rates = {turn_s: _block(players, turn_s, rng) for turn_s in rng.sample([TURN_S, LONG_TURN_S], 2)}
            for player in players:
                kept[player.entry.backend].append(rates[TURN_S][player] / rates[LONG_TURN_S][player])
    return kept


def _started(stage, contender, trials):
    endless = Goal(seconds=10 * BLOCKS)
    player = Player(stage, contender.entry, schedule(stage.case, contender, endless.seconds, 0, False), trials)
    player.call(TrialServer.warm_up, endless)
    player.enter(endless, Pace())
    player.play(LONG_TURN_S)
    return player


def _block(players, turn_s, rng):
    """Give each player a second in turns of this length, and return its throughput."""
    before = {player: _progress(player) for player in players}
    for _ in range(round(LONG_TURN_S / turn_s)):
        for player in rng.sample(players, len(players)):
            player.play(turn_s)
    rates = {}
    for player, (seconds, records) in before.items():
        later_seconds, later_records = _progress(player)
        rates[player] = (later_records - records) / (later_seconds - seconds)
    return rates


def _progress(player):
    counters = player.trial.counters
    return counters.now() - player.trial.frozen_for(), counters.cells[EARLIER_RECORDS] + counters.cells[RECORDS]
