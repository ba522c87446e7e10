"""An entry under proof, and the evidence that the proofs share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xbench.proofs import rehearsal, untimed
from xbench.proofs.finding import Finding
from xbench.proofs.untimed import UntimedPass
from xbench.results.model import Case, DatasetInfo, Entry
from xbench.site.site import Site


@dataclass
class Candidate:
    """Evidence is gathered when a proof first asks for it. That may raise the trial's `Failure`."""

    # A machine for each rank.
    sites: Sequence[Site]
    case: Case
    entry: Entry
    dataset: DatasetInfo
    # `xbench check` spares itself these two where it can.
    rehearses: bool = True
    samples_memory: bool = True

    # Each rank's untimed pass, once they have been made.
    gathered: list[UntimedPass] = field(default_factory=list, init=False)
    _rehearsal: Finding | None = field(default=None, init=False)

    @property
    def records(self) -> int:
        """Those that a pass should deliver, all ranks together."""
        return self.dataset.records * self.case.epochs

    def passes(self) -> list[UntimedPass]:
        if not self.gathered:
            self.gathered = self.new_passes(self.samples_memory)
        return self.gathered

    def new_passes(self, samples_memory: bool = False) -> list[UntimedPass]:
        """An untimed pass of each rank, in a fresh trial."""
        passes = []
        for rank, site in enumerate(self.sites):
            passes.append(site.run(untimed.make_pass, self.case, self.entry, rank, samples_memory))
        return passes

    def rehearsal(self) -> Finding | None:
        """What went wrong on a small dataset that changed under the pipeline."""
        if self.rehearses:
            self.rehearses = False
            self._rehearsal = self.sites[0].run(rehearsal.rehearse, self.case, self.entry)
        return self._rehearsal


Proof = Callable[[Candidate], Finding | None]
