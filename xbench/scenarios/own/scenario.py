"""The own scenario has no data and no presets. Its proof is that the loaders agree."""

from collections.abc import Sequence

from xbench.proofs.candidate import Candidate
from xbench.results.model import Trial
from xbench.scenarios.base import Scenario
from xbench.scenarios.own import proof
from xbench.scenarios.own.workload import OwnWorkload


class Own(Scenario[OwnWorkload]):
    workload = OwnWorkload
    about = "run your own loaders, unmodified"

    def verify(self, candidate: Candidate, earlier: Sequence[Trial]) -> Trial:
        case = candidate.case
        references = {line.entry for line in earlier if line.agreement == "reference"}
        reference = next((entry for entry in case.entries if entry.name in references), None)
        return candidate.sites[0].run(proof.prove, case, candidate.entry, reference)


SCENARIO = Own()
