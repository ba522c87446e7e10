import signal

import pytest


def test_jobs_end_when_their_parent_is_killed(host):
    assert host("jobs_end_with_their_parent") == [-signal.SIGKILL, 0, 0]


@pytest.mark.parametrize(("dies", "cause"), [(False, "OSError: no ports left"), (True, "its process died")])
def test_a_job_that_cannot_start_says_why(host, dies, cause):
    with pytest.raises(RuntimeError, match=f"The worker job didn't start on 127.0.0.1: {cause}"):
        host("start_broken_job", dies)
