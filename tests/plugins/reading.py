"""What the plugins beside this file share."""

from contextlib import closing

from xbench.formats.stores import columns, open_store


def records(work):
    with closing(open_store(work)) as store:
        return list(store.scan())


def batches(pairs, work):
    return columns(iter(pairs), work.batch_size)


class Again:
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())
