import csv
import gzip
import io
import json
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ucbm import InputError
from ucbm.tables.reader import open_table
from ucbm.tables.source import BLOCK_LENGTH, MAX_LINE_LENGTH


def read_table(content, required_names=()):
    """Return the names, and each row as its line and its cells."""
    content = content.encode() if isinstance(content, str) else content
    table = open_table(io.BytesIO(content), required_names)
    columns = range(len(table.names))
    return table.names, [
        (line, *(chunk.get_text(column, row) for column in columns))
        for chunk in table.iterate_chunks(columns)
        for row, line in enumerate(chunk.lines.tolist())
    ]


def encode_parquet(**columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "names", "first_row"),
    [
        ("1,0.5\n2,1\n", ("", ""), (1, "1", "0.5")),
        ("1;0,5\n2;1\n", ("", ""), (1, "1", "0,5")),
        ("1 0,5\n2 0,25\n", ("", ""), (1, "1", "0,5")),
        ("  1 \t 0.5\n 12   1\n", ("", ""), (1, "1", "0.5")),
        ("Drug A\t1\nDrug B\t0\n", ("", ""), (1, "Drug A", "1")),
        ("Results\n\n1,0.5\n2,1\n", ("", ""), (3, "1", "0.5")),
        ("Results,\na,b\nred,1\nblue,0\n", ("a", "b"), (3, "red", "1")),
        ("# a b\n1,0.5\n2,1\n", ("a", "b"), (2, "1", "0.5")),
        (",0\n0,0.5\n1,1\n", ("", "0"), (2, "0", "0.5")),
        ('"x"\n"1" 0.5\n"2" 1\n', ("", "x"), (2, "1", "0.5")),
        ("red,NA\nblue,1\n", ("", ""), (1, "red", "NA")),
        ("red,oops\nblue,1\nred,0\n", ("", ""), (1, "red", "oops")),
        ("a,1\nb,oops\nc,0\nc,1\n", ("", ""), (1, "a", "1")),
    ],
)
def test_the_separator_and_the_header_are_inferred(text, names, first_row):
    actual_names, rows = read_table(text)
    assert (actual_names, rows[0]) == (names, first_row)


cells = st.text(st.sampled_from('ab1 ,;\t"é中'), max_size=5).map(lambda text: f"x{text}".strip())


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(cells, cells, st.sampled_from(["", '# a comment, with a "\n', "\n"])), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_cells_and_lines_survive_a_round_trip(rows, separator, quoting, newline):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(["first", "second"])
    expected = []
    for *row, skipped_line in rows:
        file.write(skipped_line)
        expected.append((file.getvalue().count("\n") + 1, *row))
        writer.writerow(row)
    assert read_table(file.getvalue().replace("\n", newline), ["first"])[1] == expected


def test_a_quoted_cell_may_span_lines_and_blocks():
    prefix_count = BLOCK_LENGTH // 100 - 1
    note = "# one, two\n" * 40 + "end"
    text = "a,b\n" + f"1,{'x' * 97}\n" * prefix_count + f'2,"{note}"\n3,y\n'
    assert read_table(text)[1][-2:] == [
        (prefix_count + 2, "2", note),
        (prefix_count + 43, "3", "y"),
    ]


def test_a_cell_may_be_as_long_as_the_line_limit():
    cell = "x" * (MAX_LINE_LENGTH - 2)
    text = "a,b\n" + "1,y\n" * 999 + f"2,{cell}\n3,z\n"
    assert read_table(text, ["a", "b"])[1][-2:] == [(1001, "2", cell), (1002, "3", "z")]
    with pytest.raises(InputError, match="line 1001 has more than 1,048,576 characters"):
        read_table(text.replace("2,", "22,"), ["a", "b"])


@pytest.mark.parametrize(
    ("body", "first_cells"),
    [
        ("1,0\n# 2,0\n#3,0\n  # 4,0\n% 5,0\n#note\n6,0\n", ["1", "6"]),
        ('1,0\n"# a note, quoted by a spreadsheet",\n2,0\n', ["1", "2"]),
        ("#1,0\n#2,NA\n# 3,0\n#4\n", ["#1", "#2", "#4"]),
        ("x,0\n#note\n#1,0\ny,0\n", ["x", "#1", "y"]),
        ("1,0\n#N/A,0\n2,0\n", ["1", "#N/A", "2"]),
    ],
)
def test_a_comment_is_skipped_and_a_label_is_not(body, first_cells):
    assert [row[1] for row in read_table("a,b\n" + body, ["a"])[1]] == first_cells


@pytest.mark.parametrize("unused_value", [0, float("inf"), float("nan"), {"x": [1]}])
def test_json_lines_keep_the_printed_digits(unused_value):
    line = f'{{"a": 0.400, "b": "x y", "c": true, "d": {json.dumps(unused_value)}}}\n'
    rows = read_table(line * 2)[1]
    assert [row[:4] for row in rows] == [(1, "0.400", "x y", "true"), (2, "0.400", "x y", "true")]


def test_json_null_and_an_absent_key_are_empty_cells():
    rows = read_table('{"a": null}\n\n{"A": "None", "b": [2]}\n{"a": "\\u00e9"}')[1]
    assert rows == [(1, "", ""), (3, "None", "2"), (4, "é", "")]


def test_parquet_cells_are_text():
    content = encode_parquet(
        a=pa.array(["x", None]).dictionary_encode(),
        b=pa.array([0.1, 1], pa.float32()),
        c=[True, False],
        d=[Decimal("0.50"), Decimal("1.00")],
    )
    rows = [(1, "x", "0.1", "true", "0.50"), (2, "", "1", "false", "1.00")]
    assert read_table(content) == (("a", "b", "c", "d"), rows)


def test_parquet_binary_and_nested_cells_are_text():
    content = encode_parquet(a=[b"\xff", None], b=[[1], [2, 3]])
    assert read_table(content) == (("a", "b"), [(1, "b'\\xff'", "[1]"), (2, "", "[2, 3]")])


def test_concatenated_gzip_members_are_one_file():
    content = gzip.compress("\ufeffa,b\n1,2\n".encode()) + gzip.compress(b"3,4\n")
    assert read_table(content) == (("a", "b"), [(2, "1", "2"), (3, "3", "4")])


COMPRESSED = gzip.compress(b"a,b\n" + b"1,0\n" * 50)
DAMAGED = {
    "the file is empty": " \n",
    "not UTF-8": "a,b\n".encode("utf-16"),
    "a workbook": b"PK\x03\x04abc",
    "JSON array": '[\n  {"a": 1}\n]',
    "gzip stream is truncated": COMPRESSED[:-9],
    "gzip stream is corrupt": COMPRESSED[:-8] + bytes(8),
    "Parquet file is truncated": encode_parquet(a=[1])[:-5],
    "line 3: a quote is not closed": 'a,b,c\n1,0,x\n2,0,"x\n3,0,x\n',
    "line 2: a quote is not closed": 'a,b,c\n1,0,"x\n2,0,x\n3,0,x"\n4,0,x\n',
    "line 4: a quote is not closed": 'a,b,c\n1,0,x\n2,0,x\n3,0,"x\n',
    "line 2: a quote .* within 1,048,576": 'a,b\n1,"x\n' + f"2,{'x' * 999}\n" * 1100,
    "line 3: the last line is truncated": "a,b,c\n1,0,x\n2,0",
    "line 2: expected 2 cells, got 3 .*decimal comma": "a,b\n1,0,5\n",
    "line 2: expected 3 cells, got 2": "1,0,5\n2,1\n",
    "line 2: expected one JSON object .*truncated": '{"a": 1}\n{"a": ',
    "line 2: expected one JSON object .*Extra data": '{"a": 1}\n{"a": 1}{"a": 1}',
}


@pytest.mark.parametrize(("message", "content"), DAMAGED.items(), ids=DAMAGED)
def test_damage_is_reported_with_its_cause(message, content):
    with pytest.raises(InputError, match=message):
        read_table(content, ["a", "b"])


def test_parquet_without_pyarrow_names_the_extra(tmp_path):
    (tmp_path / "log").write_bytes(b"PAR1")
    code = (
        "import sys; sys.modules['pyarrow'] = None; from ucbm.tables.reader import open_table; "
        "open_table(open('log', 'rb'))"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.stderr.endswith('run: pip install ".[parquet]"\n')
