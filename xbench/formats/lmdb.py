"""LMDB, opened so that nothing is written: no lock file, and no change to the map."""

import os
from collections.abc import Iterable, Iterator, Sequence

import lmdb

from xbench.formats.files import Damaged


class Store:
    """A position is a key. lmdb refuses a second open in a process, even in a forked child: close before forking."""

    def __init__(self, path: str, sub_db: str | None = None) -> None:
        self.env = lmdb.open(path, subdir=os.path.isdir(path), readonly=True, lock=False, max_dbs=1)
        require_whole(self.env, path)
        self.db = None
        if sub_db:
            self.db = self.env.open_db(sub_db.encode(), create=False)
        self.txn = self.env.begin(db=self.db)

    def count(self) -> int:
        db = self.db or self.env.open_db(None, txn=self.txn)
        return int(self.txn.stat(db)["entries"])

    def scan(self, start: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        # A transaction serves one thread at a time, so each cursor has its own.
        cursor = self.env.begin(db=self.db).cursor()
        if start is not None:
            cursor.set_range(start)
        return cursor.iternext()

    def positions(self) -> Iterator[bytes]:
        return self.env.begin(db=self.db).cursor().iternext(values=False)

    def get(self, position: bytes) -> tuple[bytes, bytes]:
        return position, self.txn.get(position, b"")

    def get_many(self, positions: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
        return self.txn.cursor().getmulti(positions)

    def close(self) -> None:
        self.env.close()


def require_whole(env: lmdb.Environment, path: str) -> None:
    """A truncated LMDB opens, and then kills its reader with SIGBUS."""
    size = os.path.getsize(_data_file(path))
    needed = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
    if size < needed:
        raise Damaged(size, f"the file is cut short: its pages need {needed:,} bytes")


def write(path: str, batches: Iterable[Iterable[tuple[bytes, bytes]]], sub_db: str | None = None) -> None:
    """Write ascending keys to a new folder, in the on-disk format that older readers know too."""
    with lmdb.open(path, map_size=2**39, lock=False, sync=False, max_dbs=1, lib_version=0) as env:
        db = None
        if sub_db:
            db = env.open_db(sub_db.encode())
        for batch in batches:
            with env.begin(write=True, db=db) as txn:
                txn.cursor().putmulti(batch, append=True)


def stage(path: str, folder: str) -> str:
    """Make `folder` an LMDB that links to the data, so that a reader's lock file lands there."""
    os.symlink(_data_file(path), os.path.join(folder, "data.mdb"))
    return folder


def _data_file(path: str) -> str:
    """An LMDB is a folder that holds this file, or the file alone."""
    if os.path.isdir(path):
        return os.path.join(path, "data.mdb")
    return path
