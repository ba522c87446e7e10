"""Sentences on whether the loaders do the same work, without which their rates can't be compared."""

from collections import defaultdict

from xbench.core.words import counted, duration
from xbench.report import words
from xbench.report.findings.cautions import Caution
from xbench.results.model import Trial
from xbench.results.result import Result
from xbench.results.standings import Standings

# A first batch is late when it takes this share of an epoch.
_LATE_START = 0.25
# A first epoch is pointed out if it differs from a later one by this factor, and by this much more.
_UNLIKE_EPOCHS = 1.1
_NOTICEABLE_S = 0.02
_CLAIMS = {
    "records": "{names} {deliver} the same records as {reference}, in any order",
    "distribution": "{names} {deliver} the same shapes and distribution as {reference}, which is all that can be shown",
    "unproven": "It is unproven whether {names} {deliver} the data of {reference}",
    "different": "{names} {deliver} different data from {reference}",
}
_SAME_START = "{names} {deliver} the same records as {reference}, as far as they were read"
# An entry before the reference was found wrong by itself, and compared with nothing.
_WRONG_ALONE = "{names} {deliver} wrong data"


def epoch(standings: Standings) -> list[str]:
    """Say how long the reference's epoch is, unless it is endless."""
    for result in standings.results:
        proof = result.proof
        if proof.agreement == "reference" and _has_known_length(result):
            records = counted(result.records or 0, "record")
            return [f"An epoch of the reference has {records}, in batches of {proof.batch_size:,}."]
    return []


def agreement(standings: Standings) -> list[str]:
    """Say how each loader's data compares with the reference's. Entries with the same outcome share a sentence."""
    by_outcome: dict[tuple[str, str], list[Result]] = defaultdict(list)
    reference = ""
    is_reference_whole = True
    for result in standings.results:
        proof = result.proof
        if proof.agreement == "reference":
            reference = result.name
            is_reference_whole = _was_read_whole(proof)
        elif proof.agreement:
            claim = _CLAIMS[proof.agreement] if reference else _WRONG_ALONE
            if proof.agreement == "records" and not (is_reference_whole and _was_read_whole(proof)):
                claim = _SAME_START
            by_outcome[claim, proof.agreement_detail or ""].append(result)

    sentences = []
    for (claim, detail), results in by_outcome.items():
        verb = "delivers" if len(results) == 1 else "deliver"
        claim = claim.format(names=words.names(results), deliver=verb, reference=reference)
        sentence = f"{claim}: {detail}".removesuffix(": ")
        if not sentence.endswith((".", "?")):
            sentence += "."
        example = results[0].proof.agreement_example
        sentences.append(f"{sentence} {example}" if example else sentence)
    return sentences


def remarks(standings: Standings) -> list[str]:
    """Say in what else the loaders differ, and what their proofs noticed."""
    by_batch_size: dict[int, list[Result]] = defaultdict(list)
    by_note: dict[str, list[Result]] = defaultdict(list)
    for result in standings.results:
        if not result.proof.agreement:
            continue
        if result.proof.batch_size:
            by_batch_size[result.proof.batch_size].append(result)
        for note in result.proof.notes or []:
            by_note[note].append(result)
        if result in standings.ranked and _starts_late(result):
            by_note[f"over {_LATE_START:.0%} of an epoch goes by before its first batch"].append(result)

    sentences = []
    if len(by_batch_size) > 1:
        sizes = [f"{size:,} for {words.names(results)}" for size, results in by_batch_size.items()]
        sentences.append(f"The batch sizes differ, which moves the rates: {'; '.join(sizes)}.")
    for result in standings.ranked:
        if result.first_pass_s and _first_epoch_differs(result):
            sentences.append(
                f"The first epoch of {result.name} takes {duration(result.first_pass_s)}, and a later one "
                f"{duration(result.pass_s)}. It is ranked by the later ones."
            )
    for note, results in by_note.items():
        sentences.append(f"For {words.names(results)}, {note}.")
    return sentences


def cautions(standings: Standings) -> list[Caution]:
    found = []
    different = [result for result in standings.ranked if result.proof.agreement == "different"]
    if different:
        text = f"The data of {words.names(different)} is different, and --allow-different ranks it all the same."
        found.append(Caution("different data", text))
    unproven = [result for result in standings.ranked if result.proof.agreement == "unproven"]
    if unproven:
        text = f"The data of {words.names(unproven)} is not shown to be the same, so the rates may be of other work."
        found.append(Caution("unproven data", text))
    return found


def _was_read_whole(proof: Trial) -> bool:
    return not proof.is_endless and proof.checked_records in (None, proof.records)


def _has_known_length(result: Result) -> bool:
    if result.timed:
        return result.timed_share is not None
    return not result.proof.is_endless


def _first_epoch_differs(result: Result) -> bool:
    """Go by the pilot, which timed both epochs alike."""
    pilot = result.pilot
    if not (pilot and pilot.first_pass_s and pilot.pass_s):
        return False
    shorter_s, longer_s = sorted([pilot.first_pass_s, pilot.pass_s])
    return longer_s > _UNLIKE_EPOCHS * shorter_s + _NOTICEABLE_S


def _starts_late(result: Result) -> bool:
    if not _has_known_length(result) or result.pass_start_s is None:
        return False
    return result.pass_start_s > _LATE_START * result.pass_s
