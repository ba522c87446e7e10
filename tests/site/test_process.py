import subprocess
import time
from types import SimpleNamespace

import psutil
from support import wait_until

from xbench.site.process import TrialProcess


def test_a_frozen_trial_and_its_clock_both_stand_still():
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as sleeper:
        try:
            trial = TrialProcess(SimpleNamespace(process=None, fork=lambda *_: sleeper.pid), spec=None)
            status = psutil.Process(sleeper.pid).status
            began = time.monotonic()
            began_for_trial = trial.board.now()
            for _ in range(2):
                trial.freeze()
                wait_until(lambda: status() == psutil.STATUS_STOPPED)
                time.sleep(0.1)
                trial.thaw()
                wait_until(lambda: status() != psutil.STATUS_STOPPED)
            on_its_clock = trial.board.now() - began_for_trial
            assert 0 <= on_its_clock <= time.monotonic() - began - 0.2
        finally:
            sleeper.kill()
