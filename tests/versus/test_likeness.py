from types import SimpleNamespace

import pytest

from xbench.results.model import Trial
from xbench.versus.findings import likeness


@pytest.mark.parametrize(("read", "words"), [(1000, "in any order"), (200, "as far as they were read")])
def test_the_same_records_are_claimed_only_as_far_as_they_were_read(read, words):
    results = []
    for name, agreement in ("old", "reference"), ("new", "records"):
        proof = Trial("case", name, "proof", agreement=agreement, records=1000, checked_records=read)
        results.append(SimpleNamespace(name=name, proof=proof))
    assert likeness.agreement(SimpleNamespace(results=results)) == [f"new delivers the same records as old, {words}."]
