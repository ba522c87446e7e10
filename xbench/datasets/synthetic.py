"""Seeded values for generated data. Their lengths never depend on the seed, so one dataset can overwrite another."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from xbench.records import Matrix

Chance = np.random.Generator
FLOAT_BYTES = len("1.23456E12")


def blobs(chance: Chance, count: int, size: int, *, as_lines: bool = False) -> list[bytes]:
    """Records of all byte values, which gzip can shrink by about a tenth. Every eighth ends in NULs."""
    data = np.frombuffer(bytearray(chance.bytes(count * size)), np.uint8).reshape(count, size)
    data[:, 1::2] &= 0x1F
    if as_lines:
        data[(data == ord("\n")) | (data == ord("\r"))] = ord(" ")
    data[::8, max(size - 2, 8) :] = 0
    records: list[bytes] = data.view(f"V{size}").ravel().tolist()
    return records


def letters(chance: Chance, count: int, size: int) -> NDArray[np.uint8]:
    return chance.integers(ord("a"), ord("z") + 1, (count, size), np.uint8)


def floats(chance: Chance, count: int, columns: int) -> tuple[NDArray[np.uint8], Matrix]:
    """Cells spelled like 1.23456E12, [count, columns, 10], and their values.

    With exponents of 10 to 19 each value is exact in float64, so every correct parser rounds it to the same float32.
    """
    mantissas = chance.integers(100_000, 1_000_000, (count, columns), np.int32)
    exponents = chance.integers(0, 10, (count, columns), np.uint8)
    cells = np.tile(np.frombuffer(b"0.00000E10", np.uint8), (count, columns, 1))
    for place, at in enumerate((6, 5, 4, 3, 2, 0)):
        cells[..., at] += (mantissas // 10**place % 10).astype(np.uint8)
    cells[..., 9] += exponents
    return cells, (mantissas.astype(np.float64) * 10 ** (exponents.astype(np.int64) + 5)).astype(np.float32)


def uneven(records: int, files: int) -> list[int]:
    """Shard sizes that differ by up to twice."""
    weights = np.cumsum([0] + [(4, 2, 3)[index % 3] for index in range(files)])
    sizes: list[int] = np.diff(-(-records * weights // weights[-1])).tolist()
    return sizes


def in_steps(records: int, record_bytes: int) -> Iterator[int]:
    """Counts that add up to `records`, each small enough to hold in memory."""
    step = min(max(1, 2**22 // max(1, record_bytes)), 2**13)
    return (min(step, records - done) for done in range(0, records, step))
