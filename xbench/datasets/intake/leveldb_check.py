"""Reading a LevelDB with its checksums verified."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from xbench.errors import XbenchError
from xbench.formats import leveldb
from xbench.formats.stores import Pair


@contextmanager
def records(path: str) -> Iterator[Iterator[Pair]]:
    try:
        with closing(leveldb.Store(path)) as store:
            yield iter(store.db.iterator(verify_checksums=True, fill_cache=False))
    except Exception as error:
        # plyvel is optional, so its exceptions can't be named here.
        if "plyvel" not in type(error).__module__:
            raise
        raise _explained(path, error) from None


def _explained(path: str, error: Exception) -> XbenchError:
    said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    cause = re.sub(r"/\S*xbench-leveldb-\w+/", "", said)
    return XbenchError(f"{path} is damaged: {cause}. Copy or write the database again.")
