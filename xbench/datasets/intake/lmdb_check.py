"""Checking an LMDB, and choosing among its sub-databases."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import lmdb
import lmdb.verify

from xbench import limits
from xbench.datasets.intake.job import some
from xbench.errors import XbenchError, unknown
from xbench.formats.files import Damaged
from xbench.formats.lmdb import Store, require_whole
from xbench.formats.stores import Pair

_MOST_SUB_DATABASES = 1024


def verify(path: str, *, whole: bool) -> None:
    """Check the file's length; with `whole`, every page too. LMDB itself trusts what it reads."""
    file = os.path.join(path, "data.mdb") if os.path.isdir(path) else path
    if not os.path.getsize(file):
        raise _damaged(file, "the file is empty")
    with _opened(path) as env:
        try:
            require_whole(env, path)
        except Damaged as damage:
            raise XbenchError(f"{file}, {damage}. Copy it again.") from None
    try:
        problems = lmdb.verify.verify(file, subdir=False) if whole else []  # type: ignore[no-untyped-call]
    except lmdb.verify.VerifyError as error:
        problems = [str(error)]
    if problems:
        raise _damaged(file, problems[0])


def choose_database(path: str, wanted: str | None, notes: list[str]) -> str | None:
    """The sub-database to read, or None for the main one."""
    with _opened(path) as env:
        with env.begin(buffers=True) as txn:
            keys = [bytes(key) for key in islice(txn.cursor().iternext(values=False), _MOST_SUB_DATABASES)]
        names = [key.decode(errors="replace") for key in keys if _is_database(env, key)]
        if wanted and not _is_database(env, os.fsencode(wanted)):
            if not names:
                raise XbenchError(f"{path} has no named sub-databases. Leave out --sub-db.")
            raise unknown("sub-database", wanted, names)
        if not wanted and names:
            if len(keys) == 1:
                wanted = names[0]
                notes.append(f"Read the only sub-database, {wanted}.")
            elif env.stat()["entries"] > 2 * len(names) + 10:
                notes.append(f"Read the main database, not its sub-databases ({some(names)}); --sub-db picks one.")
            else:
                raise XbenchError(f"{path} holds named sub-databases: {some(names, 20)}. Pick one with --sub-db.")
        database = env.open_db(os.fsencode(wanted) if wanted else None, create=False)
        with env.begin() as txn:
            if database.flags(txn)["dupsort"]:
                raise XbenchError(
                    f"{path}: {wanted or 'the database'} allows several values for a key (dupsort), so readers can't "
                    "divide it by key. Write it again with one value for each key."
                )
    return wanted or None


@contextmanager
def records(path: str, sub_db: str | None) -> Iterator[Iterator[Pair]]:
    def checked(store: Store) -> Iterator[Pair]:
        try:
            # A view's length can be checked before a damaged one is allocated.
            for key, value in store.env.begin(db=store.db, buffers=True).cursor():
                if len(value) > limits.RECORD_BYTES:
                    raise XbenchError(
                        f"{path}: a value of {len(value):,} bytes is past the limit of {limits.RECORD_BYTES:,}."
                    )
                yield bytes(key), bytes(value)
        except lmdb.Error as error:
            raise _damaged(path, str(error)) from None

    with closing(Store(path, sub_db)) as store:
        yield checked(store)


def _is_database(env: Any, key: bytes) -> bool:
    if not key or b"\0" in key:
        return False
    try:
        env.open_db(key, create=False)
    except (lmdb.IncompatibleError, lmdb.NotFoundError, lmdb.BadValsizeError):
        return False
    return True


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        with lmdb.open(
            path, subdir=os.path.isdir(path), readonly=True, lock=False, max_dbs=_MOST_SUB_DATABASES + 1
        ) as env:
            yield env
    except lmdb.Error as error:
        raise _damaged(path, str(error).removeprefix(f"{path}: ")) from None


def _damaged(path: str, cause: str) -> XbenchError:
    return XbenchError(f"{path} is damaged: {cause}. Copy or write the database again.")
