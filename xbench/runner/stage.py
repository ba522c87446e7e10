"""Starting the trials of one case on this machine."""

import os
import tempfile
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from xbench.datasets.model import Dataset
from xbench.plan.study import Study
from xbench.results.model import Case, Entry
from xbench.runner.hosts import Host
from xbench.runner.process import TrialProcess
from xbench.scenarios import SCENARIOS
from xbench.trial.messages import Spec

_CONDITIONS = ("batch_size", "epochs", "shuffle", "deterministic", "ranks", "parser_calls")


@dataclass(frozen=True)
class Stage:
    case: Case
    dataset: Dataset
    study: Study
    hosts: dict[str, Host]

    @property
    def records(self) -> int:
        """In a pass, of all ranks together."""
        return self.dataset.records * int(self.case.settings.get("epochs", 1))

    def start(self, entry: Entry, rank: int = 0) -> TrialProcess:
        """A fresh process, which has built nothing yet."""
        scenario, settings, host = SCENARIOS[self.case.scenario], self.case.settings, self.hosts[entry.host]
        scratch = Path(tempfile.mkdtemp(prefix="", dir=host.revive()))
        layout = scenario.stage(self.dataset.workload, scratch)
        servers = "placement" in entry.supports
        told: dict[str, Any] = {key: settings[key] for key in _CONDITIONS if key in settings}
        told |= {"workers": entry.workers or 1, "rank": rank, "seed": self.study.seed}
        told["tpu"] = self.study.tpu if servers else None
        spec = Spec(
            scenario=self.case.scenario,
            pipeline=entry.pipeline,
            workload=replace(
                layout, **{field.name: told[field.name] for field in fields(layout) if field.name in told}
            ),
            form=scenario.form(layout),
            scratch=str(scratch),
            files=[os.path.realpath(file) for file in self.dataset.files],
            builds_each_pass=scenario.builds_each_pass,
            step_ms=float(settings["step_ms"]),
            servers=servers,
            allow_open_ports=self.study.allow_open_ports,
        )
        return TrialProcess(host, spec)
