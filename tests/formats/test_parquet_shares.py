from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from xbench import Field, ParquetWorkload
from xbench.formats import parquet_batches


def numbered(folder, file_rows, group_rows):
    files = []
    for index, rows in enumerate(file_rows):
        start = sum(file_rows[:index])
        files.append(str(folder / f"{index}.parquet"))
        pq.write_table(pa.table({"n": range(start, start + rows)}), files[-1], row_group_size=group_rows)
    return ParquetWorkload(files=files, fields=(Field("n", "int"),), batch_size=16)


def stock_batches(work, worker=0, workers=1):
    for block in parquet_batches.small_blocks(work, worker, workers):
        yield from parquet_batches.cut(block, work.batch_size)


def numbers_in(batches):
    return [number for batch in batches for number in batch["n"].tolist()]


@pytest.mark.parametrize("read", [stock_batches, parquet_batches.batches])
@pytest.mark.parametrize(("file_rows", "group_rows"), [([20_001], 10**6), ([100, 1, 60], 7), ([3] * 40, 10), ([2], 1)])
@pytest.mark.parametrize(("ranks", "workers"), [(1, 1), (1, 3), (3, 2)])
def test_ranks_get_equal_shares_and_every_row_comes_once(tmp_path, read, file_rows, group_rows, ranks, workers):
    work = replace(numbered(tmp_path, file_rows, group_rows), ranks=ranks)
    shares = [[] for _ in range(ranks)]
    for rank in range(ranks):
        for worker in range(workers):
            shares[rank] += numbers_in(read(replace(work, rank=rank), worker, workers))
    assert sorted(number for share in shares for number in share) == list(range(sum(file_rows)))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_batches_are_filled_across_small_files(tmp_path):
    batches = parquet_batches.batches(numbered(tmp_path, [3] * 11, 2))
    assert [len(batch["n"]) for batch in batches] == [16, 16, 1]


@pytest.mark.parametrize("read", [stock_batches, parquet_batches.batches])
def test_a_shuffle_buffer_outlasts_a_file(tmp_path, read):
    order = numbers_in(read(replace(numbered(tmp_path, [100] * 4, 100), shuffle=200)))
    assert sorted(order) == list(range(400))
    assert len({number // 100 for number in order[-100:]}) == 4


def test_a_huge_row_group_is_not_held_in_memory(tmp_path):
    path = tmp_path / "huge.parquet"
    table = pa.table({"n": pa.repeat(1, 4_000_000)})
    pq.write_table(table, path, row_group_size=len(table), use_dictionary=False, compression="none")
    before = pa.total_allocated_bytes()
    batches = parquet_batches.batches(ParquetWorkload(files=[str(path)], fields=(Field("n", "int"),)))
    next(batches)
    assert pa.total_allocated_bytes() - before < path.stat().st_size / 8
