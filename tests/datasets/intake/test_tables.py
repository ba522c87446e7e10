import bz2
import csv
import gzip
import io
import json
import lzma
import tracemalloc
from dataclasses import replace
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from xbench.core import limits
from xbench.core.records import hash_rows, hash_text
from xbench.formats import csv as plain
from xbench.formats import csv_arrow
from xbench.scenarios.csv.intake.tables import cells, rounding

SHOP = 'id,name,price,zip\n1,Zoë,1234.5,08123\n2,"Lee, Ann",-3.25,10001\n3,,,00501\n'
SHOP_COLUMNS = [("id", "number"), ("name", "text"), ("price", "number"), ("zip", "text")]
SHOP_ROWS = [[1, "Zoë", 1234.5, "08123"], [2, "Lee, Ann", -3.25, "10001"], [3, "", None, "00501"]]


def divided(delimiter):
    return SHOP.replace(",", delimiter).replace(f"Lee{delimiter}", "Lee,")


def columns(dataset):
    return [(column.name, column.type) for column in dataset.workload.columns]


def assert_delivered(dataset):
    """Two parsers, told only the workload, find the dataset's records in order."""
    work, expected = dataset.workload, np.fromfile(dataset.hashes, np.uint64).tolist()

    def hashed(numbers, texts):
        texts = [hash_text([cell.encode() for cell in column], work.na) for column in texts]
        return hash_rows(numbers, texts, dataset.aliases).tolist()

    assert hashed(*plain.decode(list(plain.rows(work)), work)) == expected
    chunk = csv_arrow.join([*map(csv_arrow.Parser(work), plain.blocks(work))])
    assert hashed(chunk.numbers, [column.to_pylist() for column in chunk.texts]) == expected
    assert (dataset.records, dataset.digest) == (len(expected), f"{sum(expected) % 2**64:016x}")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(cells, "BLOCK_BYTES", 64)


@pytest.mark.parametrize(
    "content",
    [
        SHOP,
        SHOP.rstrip(),
        divided(";"),
        divided("\t"),
        divided("|"),
        SHOP.replace("3,,,", "3,NA,NA,"),
        SHOP.replace("3,,,", "3,,NaN,"),
        SHOP.replace("1234.5", '"+1.2345E3"'),
        pytest.param(gzip.compress(SHOP.encode()), id="gzip"),
    ],
)
def test_a_plain_table_is_read_in_place(save, read, content):
    dataset = read(path := save(content, "no-suffix"))
    assert (dataset.files, columns(dataset), dataset.head) == ([str(path)], SHOP_COLUMNS, SHOP_ROWS)
    assert dataset.digest == read(save(SHOP)).digest
    assert_delivered(dataset)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (SHOP.encode("utf-8-sig"), "byte order mark"),
        (SHOP.replace("\n", "\r\n"), "Line ends"),
        (SHOP.replace("\n", "\r"), "Line ends"),
        (SHOP.replace("\n", "\n\n"), "4 blank rows"),
        (SHOP + ",,,\n", "1 blank row"),
        (SHOP + "  \n\x1a", "2 blank rows"),
        ("Sales\n" + SHOP, "1 line above"),
        ("Sales,,,\nYear,2024,,\n,,,\n" + SHOP, "3 lines above"),
        ("# made by a, b, c, d\n" + SHOP, "1 line above"),
        ("sep=;\n" + divided(";"), "1 line above"),
        (SHOP.replace("\n", ",\n"), "unnamed columns"),
        (divided(" , "), "Spaces round"),
        (divided(";").replace(".", ","), "decimal commas"),
        (divided(";").replace(".", ",").replace("1234", "1.234"), "decimal commas"),
        (SHOP.replace("1234.5", '"1,234.5"'), "digit grouping"),
        (bz2.compress(SHOP.encode()), "bzip2"),
        (lzma.compress(SHOP.encode()), "xz"),
        (pa.compress(SHOP.encode(), "zstd", asbytes=True), "zstd"),
        *((divided(2 * symbol), "delimiter was changed") for symbol in "|;,\t:~^#@"),
        (SHOP.replace("zip\n", "zip\n,,€,\n"), "row of units"),
        (SHOP.replace("zip\n", "zip\n-,-,-,-\n"), "row of units"),
        (SHOP.replace("zip\n", "zip\n[no.],text,[EUR],code\n"), "row of units"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and "\r" not in value else "",
)
def test_any_other_saving_of_it_is_cleaned_to_the_same_table(save, read, snapshot, tmp_path, content, note):
    original, path = read(save(SHOP, "original.csv")), save(content)
    before = snapshot(tmp_path)
    dataset = read(path)
    assert (columns(dataset), dataset.head, dataset.digest) == (SHOP_COLUMNS, SHOP_ROWS, original.digest)
    assert note in " ".join(dataset.notes)
    assert dataset.files != [str(path)] and snapshot(tmp_path) == before
    assert_delivered(dataset)


@pytest.mark.parametrize(
    ("content", "names", "head"),
    [
        ("1,2\n3,4\n", ["column_1", "column_2"], [[1, 2], [3, 4]]),
        ("5.1,setosa\n4.9,virginica\n", ["column_1", "column_2"], [[5.1, "setosa"], [4.9, "virginica"]]),
        ("2024-01-01,x\n2024-01-02,y\n", ["column_1", "column_2"], [["2024-01-01", "x"], ["2024-01-02", "y"]]),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], [[1.5, 2.5], [3.5, 4.5]]),
        ("  1.5   2\n 3.5  4\n", ["column_1", "column_2"], [[1.5, 2], [3.5, 4]]),
        ("district,2021\nAK-1,-14.5\n", ["district", "2021"], [["AK-1", -14.5]]),
        (",value\n0,1.5\n1,2.5\n", ["column_1", "value"], [[0, 1.5], [1, 2.5]]),
        ("0,1,2\n0.5,1.5,7\n", ["0", "1", "2"], [[0.5, 1.5, 7]]),
        ("a,a\n1,2\n", ["a", "a_2"], [[1, 2]]),
        ('x\n1\n\n""\n \nNA\n', ["x"], [[1], [None], [None]]),
        ('a,b\n1,5" pipe\n2,"x\r\ny"\n', ["a", "b"], [[1, '5" pipe'], [2, "x\r\ny"]]),
        ('a,b\n1,"say \\"hi\\", Bo"\n', ["a", "b"], [[1, 'say "hi", Bo']]),
        ('a\tb\n1\t"open\n2\t"Hi" she said\n', ["a", "b"], [[1, '"open'], [2, '"Hi" she said']]),
        ('a,b\n1," kept "\n2,also \n', ["a", "b"], [[1, " kept "], [2, "also "]]),
        ("a,b\n-inf,1e400\nNA,?\n", ["a", "b"], [["-inf", "inf"], [None, None]]),
        ("a,b,c,d\n1,1,1,1\n0x10,1_0,nan(1),-07\n2,2,2,2\n", list("abcd"), None),
        ("code,n\nNA,1\nUS,2\n", ["code", "n"], [["NA", 1], ["US", 2]]),
        ("code,n\nNA,1\nUS,NA\n", ["code", "n"], [["NA", 1], ["US", None]]),
    ],
)
def test_tables_as_people_have_them(save, read, content, names, head):
    dataset = read(save(content))
    assert [name for name, _ in columns(dataset)] == names
    assert dataset.head == (head or [row.split(",") for row in content.split()[1:]])
    json.dumps(dataset.head, allow_nan=False)
    assert_delivered(dataset)


@pytest.mark.parametrize(
    ("content", "flag", "options", "first"),
    [
        ("a;b\n1,234;5\n", "--decimal", {"decimal": ","}, [1.234, 5]),
        ("a;b\n1.234;5\n", "--decimal", {"decimal": ","}, [1234, 5]),
        ("a;b\n1.5;2,5\n", "--decimal", {"decimal": "."}, [1.5, "2,5"]),
        ("a,b;c\nd,e;f\n", "--delimiter", {"delimiter": ";"}, ["d,e", "f"]),
        ("city,2020\nRome,5\nOslo,6\n", "--header", {"header": True}, ["Rome", 5]),
        ("t,height,temp\n\n,m,°C\n1,2,3\n4,5,6\n", "header, pass --skip-rows 0", {"skip_rows": 0}, [1, 2, 3]),
        ("Title\n1,2\n3,4\n", "--skip-rows 1", {"skip_rows": 1}, [1, 2]),
    ],
)
def test_an_ambiguity_names_the_flag_that_settles_it(save, read, refusal, content, flag, options, first):
    path = save(content)
    assert flag in refusal(path)
    assert read(path, **options).head[0] == first


@pytest.mark.parametrize("name", ["table.csv", "table.txt"])
@pytest.mark.parametrize(
    ("word", "encoding", "ending", "line"),
    [
        ("Łódź", "cp1250", "\n", 102),
        ("кг", "cp1251", "\r\n", 102),
        ("é", "mac_roman", "\r", 102),
        ("名前", "shift_jis", "\n", 102),
        ("名前", "utf-16", "\r\n", 1),
        ("é", "utf-32", "\n", 1),
    ],
)
def test_text_is_utf8_or_what_encoding_says(save, read, refusal, small_blocks, name, word, encoding, ending, line):
    text = "name,n\n" + "plain,1\n" * 100 + f"{word},2\n"
    path = save(text.replace("\n", ending).encode(encoding), name)
    message = refusal(path)
    assert all(part in message for part in (f"{name}, line {line}:", "--encoding", "cp1252", "utf-16"))
    assert read(path, encoding=encoding).digest == read(save(text, "utf8.csv")).digest


@pytest.mark.parametrize("options", [{}, {"delimiter": ","}, {"encoding": "cp1252"}, {"encoding": "utf-16"}])
def test_utf16_without_a_mark_is_never_read_as_something_else(save, read, refusal, options):
    path = save("a,b\n1,2\n".encode("utf-16-le"))
    assert "utf-16-le" in refusal(path, **options)
    assert read(path, encoding="utf-16-le").head == [[1, 2]]


def test_a_mark_made_of_digits_matches_only_itself(save, read):
    assert read(save("a\n-999\n-111\n-998\n"), na=["-999"]).head == [[None], [-111], [-998]]


def test_an_unknown_mark_is_pointed_out_and_na_settles_it(save, read):
    path = save("a,b\n1,x\n2,lost\nlost,y\n4,z\n")
    assert columns(read(path))[0] == ("a", "text")
    assert "a (record 3)" in read(path).notes[-1] and "--na" in read(path).notes[-1]
    dataset = read(path, na=["lost"])
    assert dataset.head[1:3] == [[2, ""], [None, "y"]]
    assert_delivered(dataset)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n1,"x\ny"\n\n2,3\n4,5,6\n7,8\n', "table.csv, line 6: 3 fields, but the header has 2"),
        ("a,b\n" + "1,2\n" * 500 + "3\n", "table.csv, line 502: 1 field, but"),
        ("a,b\n1,2,3\n4,5,6\n", "table.csv, line 2: 3 fields"),
        ('a,b\n1,x\n2,"cut\n3,y\n', "table.csv, line 3: a quoted field is not closed"),
        (("a,b\n" + "é,1\n" * 2000).encode() + b"\xff,3\n", "table.csv, line 2,002: the text is not valid utf-8"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 500)[:-9], "is cut short"),
        (gzip.compress(b"a,b\n1,2\n") + bytes(100), "followed by other bytes"),
        ("a,b\n", "no records"),
        ("\n\n", "no records"),
        ("1," * limits.COLUMNS + "1\n", "past the limit"),
    ],
    ids=range(10),
)
def test_a_broken_table_is_refused_with_its_place(save, refusal, small_blocks, content, message):
    assert message in refusal(save(content))


@pytest.mark.parametrize(
    ("last", "types"),
    [
        ("word,NA,1", ["text", "text", "number"]),
        ("007,x,1", ["text", "text", "number"]),
        ("NA,x,1", ["number", "text", "number"]),
        ("1,x, 2", ["number", "text", "number"]),
        ('1,x,"2,5"', ["number", "text", "number"]),
        ('1,5",2', ["number", "text", "number"]),
    ],
)
def test_the_last_row_counts_as_much_as_the_first(save, read, small_blocks, last, types):
    dataset = read(save("a,b,c\n1,NA,3\n" + "1,word,3\n" * 100 + last + "\n"))
    assert [kind for _, kind in columns(dataset)] == types
    assert_delivered(dataset)


def test_quoted_line_ends_survive_in_a_large_table(save, read):
    dataset = read(save("a,b\n" + '1,"x\r\ny\r\nzz"\n' * 50_000))
    assert len(set(np.fromfile(dataset.hashes, np.uint64).tolist())) == 1


def test_a_long_column_of_few_values(save, read):
    assert_delivered(read(save("n,t\n" + "1,red\nNA,NA\n3,blue\n" * 2000)))


def test_shards_of_one_table(save, read, tmp_path):
    save("a,b\n1,x\n", "parts/0.csv")
    save(gzip.compress(b"Title\na;b\r\n2;y\r\n"), "parts/day=2/1.csv.gz")
    save("a,b\n", "parts/2.csv")
    dataset = read(tmp_path / "parts")
    assert dataset.digest == read(save("a,b\n2,y\n1,x\n")).digest
    assert len(dataset.files) == 3
    assert_delivered(dataset)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("a,b\n1,2\n", "a,c\n1,2\n", "in only one: b and c"),
        ("a,b\n1,2\n", "a,b,c\n1,2,3\n", "1.csv, line 1: its 3 columns"),
        ("1,2\n3,4\n", "a,b\n1,2\n", "in only one: a and b"),
    ],
)
def test_shards_whose_columns_differ(save, refusal, tmp_path, first, second, message):
    save(first, "0.csv")
    save(second, "1.csv")
    assert message in refusal(tmp_path)


def test_max_records_copies_a_leading_part_and_reads_no_further(save, read):
    dataset = read(save("a,b\n1,x\n2,y\n3,z\nword,too,wide\n"), max_records=2)
    assert Path(dataset.files[0]).read_text() == "a,b\n1,x\n2,y\n"
    assert columns(dataset) == [("a", "number"), ("b", "text")]
    assert_delivered(dataset)


def just_past_midpoints(count):
    with localcontext(prec=60):
        return [str(1 + Decimal(4 * index + 1) / 2**24 + Decimal("1e-30")) for index in range(count)]


def test_a_decimal_that_parsers_round_differently_has_an_alias(save, read):
    dataset = read(save(f"a\n{just_past_midpoints(1)[0]}\n{1 + 2**-23}\n"))
    assert dataset.aliases == [(0x3F800001, 0x3F800000)]
    assert_delivered(dataset)
    with pytest.raises(AssertionError):
        assert_delivered(replace(dataset, aliases=[]))


@pytest.mark.parametrize(
    ("number", "aliases"), [("16777217", 0), ("8388608.5", 0), ("0.1", 0), (repr(-1 - 2**-24 - 2**-52), 1)]
)
def test_near_ties_have_an_alias_and_exact_ones_none(save, read, number, aliases):
    assert len(read(save(f"a\n{number}\n")).aliases) == aliases


def test_too_many_such_decimals_are_rounded_in_a_copy(save, read):
    dataset = read(save("\n".join(["a", *just_past_midpoints(rounding.MOST_ALIASES + 1)])))
    assert not dataset.aliases and "halfway" in dataset.notes[-1]
    assert_delivered(dataset)


def test_memory_does_not_grow_with_the_table(save, read, monkeypatch):
    monkeypatch.setattr(cells, "BLOCK_BYTES", 2**16)
    peaks = []
    for rows in (20_000, 200_000):
        path = save("a,b\r\n" + f"1.5,{'x' * 40}\r\n" * rows)
        tracemalloc.start()
        read(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@settings(derandomize=True, max_examples=80, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(
        st.tuples(st.floats(allow_infinity=False), st.text('ab,;"\r\né\ufeff\0', max_size=6), st.integers(0, 99)),
        min_size=1,
        max_size=12,
    ),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_the_csv_module_writes_is_read_back(save, read, small_blocks, rows, delimiter, ending, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("x", "t", "n"), *rows])
    dataset = read(save(text.getvalue().encode(encoding)), decimal=".", delimiter=delimiter, encoding=encoding)
    with np.errstate(over="ignore"):
        numbers = np.array([(x, n) for x, _, n in rows], np.float32)
    # A column with no text at all is one of missing numbers.
    if any(cell for _, cell, _ in rows):
        expected = hash_rows(numbers, [hash_text([cell.encode() for _, cell, _ in rows])], dataset.aliases)
        assert np.fromfile(dataset.hashes, np.uint64).tolist() == expected.tolist()
    assert dataset.workload.multiline == any("\n" in cell or "\r" in cell for _, cell, _ in rows)
    with np.errstate(over="ignore"):
        assert_delivered(dataset)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_an_empty_column_with_no_header_is_no_doubled_delimiter(delimiter, read, save):
    assert read(save("1,,2\n3,,4\n5,,6\n".replace(",", delimiter))).head[0] == [1, None, 2]
