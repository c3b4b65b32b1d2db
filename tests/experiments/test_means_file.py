import pyarrow as pa
import pyarrow.parquet
import pytest

from ucbm import InputError
from ucbm.experiments.means_file import parse_means, read_means

SAVED = {
    "a column": "0.9\n0.8\n0.5\n",
    "Windows": "\ufeff0.9\r\n0.8\r\n\r\n0.5",
    "a row": "0.9,0.8,0.5\n",
    "a row with spaces": "0.9 0.8 0.5",
    "a row with trailing commas": "0.9, 0.8, 0.5,,\n",
    "a JSON array": "[0.9, 0.8, 0.5]",
    "an indented JSON array": "\ufeff[\r\n  0.9,\r\n  0.8,\r\n  0.5\r\n]\r\n",
    "a Python list on several lines": "[0.9, 0.8,\n 0.5,\n]",
    "a MATLAB column": "[0.9; 0.8; 0.5]",
    "NumPy print on several lines": "[0.9 0.8\n 0.5 ]\n",
    "NumPy print": "[0.9 0.8 0.5]",
    "R print": "[1] 0.9 0.8 0.5\n",
    "decimal commas in a column": "0,9\n0,8\n0,5\n",
    "decimal commas under a header": "Mittel\n0,9\n0,8\n0,5\n",
    "decimal commas in a row": "0,9;0,8;0,5\n",
    "percentages": "Click rates\n\nrate\n90%\n80%\n50%\n",
    "savetxt": "# means\n9.0e-01\n8.0e-01\n5.0e-01\n",
    "pandas with an index": ",0\n0,0.9\n1,0.8\n2,0.5\n",
    "pandas with trailing commas": ",0,\n0,0.9,\n1,0.8,\n2,0.5,\n",
    "pandas without a header": "0,0.9\n1,0.8\n2,0.5\n",
    "pandas, transposed": "0,1,2\n0.9,0.8,0.5\n",
    "pandas, transposed with an index": ",0,1,2\n0,0.9,0.8,0.5\n",
    "R write.csv": '"","x"\n"1",0.9\n"2",0.8\n"3",0.5\n',
    "R write.csv2": '"";"x"\n"1";0,9\n"2";0,8\n"3";0,5\n',
    "R write.csv, transposed": '"","V1","V2","V3"\n"1",0.9,0.8,0.5\n',
    "R write.table": '"x"\n"1" 0.9\n"2" 0.8\n"3" 0.5\n',
    "R write.table, transposed": '"V1" "V2" "V3"\n"1" 0.9 0.8 0.5\n',
    "labels in a column": "Drug A,0.9\nDrug B,0.8\nDrug C,0.5\n",
    "labels in a row": "A\tB\tC\n0.9\t0.8\t0.5\n",
    "labels in a row, and a row label": "arm,A,B,C\nmean,0.9,0.8,0.5\n",
    "numbers in a row, and a row label": "arm,1,2,3\nmean,0.9,0.8,0.5\n",
    "a row label": "mean,0.9,0.8,0.5\n",
    "identifiers": "id,name,ctr\n101,a,0.9\n205,b,0.8\n317,c,0.5\n",
    "a named column": "arm,Mean,sd\n1,0.9,0.1\n2,0.8,0.1\n3,0.5,0.2\n",
    "JSON Lines": '{"mean": 0.9}\n{"mean": 0.8}\n{"mean": 0.5}\n',
}


@pytest.fixture
def read_text(tmp_path):
    def read_text(text):
        (tmp_path / "means.csv").write_bytes(text.encode())
        return read_means(tmp_path / "means.csv")

    return read_text


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_common_layouts_give_the_same_means(read_text, text):
    assert read_text(text) == (0.9, 0.8, 0.5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1\n0,0\n1,0\n", (0.1, 0, 1)),
        ("0,9\n1\n0\n", (0.9, 1, 0)),
        ("0.0\n0.5\n", (0, 0.5)),
        ("0,0.5,1\n", (0, 0.5, 1)),
        ("0,0\n1,0.5\n", (0, 0.5)),
        ("arm,mean\n0,1\n1,0\n", (1, 0)),
        ("arm,mean\n1,0.5\n", (0.5,)),
    ],
)
def test_means_of_0_and_1_are_not_confused_with_an_index(read_text, text, expected):
    assert read_text(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n0.9\n0.8\n", "line 1: '0' is either a mean, or the default header of pandas"),
        ("name,0\na,0.9\nb,0.8\n", "default header of pandas"),
        ("0,1\n1,0\n", "'1 0' if they are separators, and '0.1 1' if they are decimal commas"),
        ("0,1\n", "the commas are ambiguous"),
        ("0.9,0.8\n0.5,0.4\n", "expected one row or one column of means, got 2 rows of 2"),
        ("ctr,sd\n0.9,0.1\n0.8,0.2\n", "1 'ctr', 2 'sd'.* Name the column"),
        ("a,0.9\nb,0.8\nAverage,0.85\n", "line 3: 'Average' may be a totals row"),
        ("a,0.9\nb,oops\nc,0.5\n", "line 2: a mean must be a number from 0 to 1, got 'oops'"),
        ("arm,mean\n0,5\n0,7\n", "line 2: a mean must be"),
        ("O.9\n0.8\n", "the header 'O.9' may be a mistyped mean"),
        ("inf,0.8,0.5\n", "got 'inf'"),
        ("arm,mean\na,oops\nb,0.5\n", "line 2: a mean must be"),
        (",0.0\n0,0.9\n1,0.8\n", "expected one row or one column"),
        ("NA\n0.8\n", "line 1: a mean must be"),
        ('mean\n0.9\n""\n0.5\n', "line 3: a mean must be .* got ''"),
        ("0.9,,0.5\n", "line 1: a mean must be .* got ''"),
        ("0.9,0.8\n0.5\n", "line 2: expected 2 cells, got 1"),
        ("mean\n0.9\nmean\n0.8\n", "line 3 repeats the header"),
        ("[0.9 0.8 ...\n 0.5]", "got '...'"),
        ("[\n0.9,\n0.8,\n0.5", "the list has no closing bracket"),
        ("[0,9\n0,8]", "mixes commas and spaces"),
        ("mean\n", "no row of numbers"),
    ],
)
def test_an_ambiguous_or_invalid_file_is_an_error(read_text, text, message):
    with pytest.raises(InputError, match=f"means.csv: .*{message}"):
        read_text(text)


def test_parquet_has_no_ambiguous_header(tmp_path):
    table = pa.table({"0": [0.0, 0.5], "__index_level_0__": [4, 7]})
    pyarrow.parquet.write_table(table, tmp_path / "means")
    assert read_means(tmp_path / "means") == (0, 0.5)


@pytest.mark.parametrize(
    "text", ["0.9,0.8,0.5", "0.9 0.8 0.5", "0.9, 0.8, 0.5,", ".9 80% 5e-1", "[0.9, 0.8, 0.5]"]
)
def test_arguments_have_one_separator(text):
    assert parse_means(text.split()) == parse_means([text]) == (0.9, 0.8, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1 0,0 1,0", "mixes commas and spaces"),
        (",0 0,0.4 1,0.3", "mixes commas and spaces"),
        ("0.9,,0.5", "got ''"),
        ("0.9;0.5", "got '0.9;0.5'"),
        ("0.9 nan", "got 'nan'"),
        ("0,5", "got '5'"),
        ("", "got ''"),
    ],
)
def test_invalid_arguments_are_an_error(text, message):
    with pytest.raises(InputError, match=f"--means.*{message}"):
        parse_means(text.split())
