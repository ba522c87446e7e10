"""What `--set` can change in a case."""

from xbench.scenarios.settings import OF_RECORDS, common

SETTINGS = (*OF_RECORDS, *common())
