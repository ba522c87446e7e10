"""How a pass's records differ from the dataset's. It names records by their place, never by their content."""

from dataclasses import dataclass

import numpy as np

from xbench.records import Hashes


@dataclass(frozen=True)
class Difference:
    expected: int
    epochs: int
    missing: int
    repeated: int
    altered: int
    extra: int
    example: str
    # The times that every record came, if all came equally often.
    times_each: int | None

    def likely_cause(self, workers: int, ranks: int) -> str | None:
        if self.altered == self.expected:
            return "all are altered alike, as by a kept line end, or columns out of order"
        if self.times_each == 1 and self.epochs > 1:
            return "the pipeline ignores work.epochs"
        repeats, remainder = divmod(self.times_each or 0, self.epochs)
        if repeats < 2 or remainder:
            return None
        each_came = "each record came twice" if repeats == 2 else f"each record came {repeats} times"
        for count, readers in ((workers, "workers"), (ranks, "ranks")):
            if repeats == count:
                return f"{each_came} with {count} {readers}, so each reads everything; shard among the {readers}"
        return f"{each_came}, so the pipeline repeats the data"

    def describe(self, cause: str | None) -> str:
        counts = {"missing": self.missing, "repeated": self.repeated, "altered": self.altered, "extra": self.extra}
        tally = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        text = f"{tally} of {self.expected:,} records; for example, {self.example}"
        if cause:
            return f"{text}. Likely cause: {cause}"
        return text


def compare(reference: Hashes, delivered: Hashes, epochs: int) -> Difference:
    """For a pass that is known to differ."""
    known, first_places, copies = np.unique(reference, return_index=True, return_counts=True)
    slots = np.minimum(np.searchsorted(known, delivered), len(known) - 1)
    is_foreign = known[slots] != delivered
    seen = np.bincount(slots[~is_foreign], minlength=len(known))
    wanted = copies * epochs

    lacking = int(np.maximum(wanted - seen, 0).sum())
    repeated = int(np.maximum(seen - wanted, 0).sum())
    foreign = int(is_foreign.sum())
    # A record that is lacking, and another that is foreign, count as one that was altered.
    altered = min(lacking, foreign)

    if lacking:
        place = first_places[seen < wanted].min() + 1
        outcome = "never came as it is stored" if altered else "is missing"
        example = f"record {place:,} of the dataset {outcome}"
    elif repeated:
        too_often = np.flatnonzero(seen > wanted)
        earliest = too_often[first_places[too_often].argmin()]
        example = f"record {first_places[earliest] + 1:,} of the dataset came {seen[earliest]:,} times"
    else:
        example = f"record {is_foreign.argmax() + 1:,} of the pass is not in the dataset"

    times = int(seen[0] // copies[0])
    return Difference(
        expected=len(reference) * epochs,
        epochs=epochs,
        missing=lacking - altered,
        repeated=repeated,
        altered=altered,
        extra=foreign - altered,
        example=example,
        times_each=times if np.array_equal(seen, copies * times) else None,
    )
