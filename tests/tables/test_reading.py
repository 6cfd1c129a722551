import subprocess
import sys
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpn
from qpn.tables.reading import read_rows

VALUES = [0.5, -1.25, 3, 0.5]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(text, *column, reader=qpn.read_values):
        path.write_bytes(text.encode())
        return reader(path, *column)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n-1.25\n3\n0.5",
        "\ufeff0.5\r\n-1.25\r\n\r\n3\r\n0.5\r\n",
        "Run of 3 May\n\nvalue\n0.5\n-1.25 # low\n3\n0.5\n",
        "0,5\n-1,25\n3\n0,5\n",
        '"0,5"\n"-1,25"\n"3"\n"0,5"\n',
        "x,f(x)\n0,0.5\n1,-1.25\n2,3\n3,0.5\n,\n",
        "x;f\n0;0,5\n1;-1,25\n2;3\n3;0,5\n",
        "0\t0.5\n1\t\u22121.25\n2\t3\n3\t.5\n",
        "0.5, -1.25, 3, 0.5\n",
        "time value\n10  0.5\n15 -1.25\n20  3\n25  0.5\n",
        "2031 results\n\nt|f\n3|0.5\n2|3\n1|-1.25\n0|0.5\n",
        ",0\n0,0.5\n1,-1.25\n2,3\n3,0.5\n",
        "day,f\nMon,0.5\nTue,-1.25\nWed,3\nThu,0.5\n",
        "0.5\n\n-1.25\n\n3\n\n0.5\n",
        "f,day\n0.5,2031-03-01\n-1.25,2031-03-02\n3,2031-03-03\n0.5,2031-03-04\n",
        "a,b,c,d\n0.5,-1.25,3,0.5\n",
        "0.5,\n-1.25,\n3,\n5E-1,\n",
        "[0.5, -1.25,\n 3, 0.5]\n",
        "[ 0.5  -1.25  3.\n  0.5 ]\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == VALUES


@pytest.mark.parametrize(
    ("xs", "step", "unit"),
    [
        ("0 5 15 20", 5, ""),
        ("0.1 0.2 0.4 0.5", 0.1, ""),
        ("2031-02-27 2031-02-28 2031-03-02 2031-03-03", 1, "days"),
        ("27/02/2031 28/02/2031 02/03/2031 03/03/2031", 1, "days"),
        ("2/27/31 2/28/31 3/2/31 3/3/31", 1, "days"),
        ("20301221 20301228 20310111 20310118", 7, "days"),
        ("2030-12 2031-01 2031-03 2031-04", 1, "months"),
        ("01.12.2030 01.01.2031 01.03.2031 01.04.2031", 1, "months"),
        ("203011 203012 203102 203103", 1, "months"),
        ("Nov-1-2030 Dec-1-2030 Feb-1-2031 Mar-1-2031", 1, "months"),
        ("2030M11 2030M12 2031M02 2031M03", 1, "months"),
        ("2030-W51 2030-W52 2031-W02 2031-W03", 7, "days"),
        ("2030Q3 2030Q4 2031Q2 2031Q3", 3, "months"),
        ("2031-03-01T23:30 2031-03-01T23:45 2031-03-02T00:15 2031-03-02T00:30", 15, "minutes"),
    ],
)
def test_x_gives_the_step_and_the_missing_rows(read, xs, step, unit):
    rows = "".join(f"{x},{value}\n" for x, value in zip(xs.split(), "5687", strict=True))
    table = read("x,f\n" + rows, reader=qpn.read_table)
    assert table == (pytest.approx([5, 6, nan, 8, 7], nan_ok=True), step, unit)


@pytest.mark.parametrize("gap", ['""', "NA", "nan", "n/a", "#N/A", "#DIV/0!"])
def test_an_empty_cell_is_a_gap(read, gap):
    expected = pytest.approx([nan, 5, nan, 7], nan_ok=True)
    assert read(f"value\n{gap}\n5\n{gap}\n7\n") == expected
    assert read(f"0,{gap}\n1,5\n2,\n3,7\n") == expected


def test_a_column_is_picked_by_name_or_number(read):
    text = "id,day,Low,High\n0,2031-03-01,1,5\n1,2031-03-02,2,6\n2,2031-03-04,3,7\n"
    assert read(text, "low") == pytest.approx([1, 2, nan, 3], nan_ok=True)
    assert read(text, "4") == pytest.approx([5, 6, nan, 7], nan_ok=True)
    assert read("hour,value\n0,5\n1,6\n0,7\n1,8\n", "value") == [5, 6, 7, 8]
    with pytest.raises(qpn.InputError, match=r"no single column 'mean'.*Low, High"):
        read(text, "mean")


@pytest.mark.parametrize("text", ["shift\nday\nlate night\nday\n", "1,day\n2,late night\n3,day\n"])
def test_values_may_be_text(read, text):
    assert read(text) == ["day", "late night", "day"]


def test_dates_in_words_beside_remarks_and_thousands(read):
    text = 'day,n,remark\n1 Mar 2031,"1,332.5",a\n2 Mar 2031,7,\n4 Mar 2031,8,b c\n'
    assert read(text, "n") == pytest.approx([1332.5, 7, nan, 8], nan_ok=True)
    assert read("1 Mar 2031,5\n2 Mar 2031,7\n") == [5, 7]


def test_x_may_be_a_date_and_a_time_in_any_columns(read):
    text = "id,day,at,n\na,13/03/2031,22:00,5\nb,13/03/2031,23:00,6\nc,14/03/2031,01:00,7\n"
    table = read(text, "n", reader=qpn.read_table)
    assert table == (pytest.approx([5, 6, nan, 7], nan_ok=True), 1, "hours")
    text = "saved,day,n\n2031-05-05,Mar 1 2031,5\n2031-05-05,Mar 2 2031,6\n2031-05-05,Mar 4 2031,7"
    assert read(text, "n") == pytest.approx([5, 6, nan, 7], nan_ok=True)


def test_two_series_in_turn_are_not_read_as_one(read):
    rows = (f"{site},2031-03-0{day},{day}\n" for day in (1, 2, 3) for site in "AB")
    with pytest.raises(qpn.InputError, match=r"line 3.*twice"):
        read("site,day,n\n" + "".join(rows), "n")


def test_a_function_target_has_rows_without_gaps(read):
    assert read("a;b\n1;2,5\n3;4\n", reader=read_rows).tolist() == [[1, 2.5], [3, 4]]
    with pytest.raises(qpn.InputError, match="line 2"):
        read("1,2.5,3\n4,5.5\n", reader=read_rows)
    with pytest.raises(qpn.InputError, match="line 1"):
        read(",2.5\n3,4\n5,6\n", reader=read_rows)


def test_plain_numbers_are_read_without_pandas(tmp_path):
    (tmp_path / "f").write_text("-0.5\n1e-05\n2.25e+01\n")
    code = "import sys, qpn; qpn.load; print(qpn.read_values('f'), 'pandas' in sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert said.strip() == "[-0.5, 1e-05, 22.5] False"


@pytest.mark.parametrize("arguments", [(3,), (None,), ("table.csv", 2)])
def test_wrong_types_are_refused(arguments):
    with pytest.raises(qpn.InputError):
        qpn.read_values(*arguments)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\nthree\n", "line 3"),
        ("1\ninf\n", "line 2.*finite"),
        ("5 m\n6 m\n5\n7\n9\n", "line 1"),
        ("x,f\n0,about 3\n1,2.5\n2,3.5\n", "line 2"),
        ("1.2.3\n1\n2\n", "line 1"),
        ("1,200\n3,400\n15\n", "decimals or thousands"),
        ("1.200\n3.400\n950\n", "could mark thousands"),
        ("a,b,c\n1,2,3\n2,3,4\n", "3 columns: a, b, c.*--column"),
        ("hour,value\n0,5\n1,6\n0,7\n1,8\n", "first column.*line 4.*--column value"),
        ("0,5\n1,6\n2,5\n3,1\n0,7\n1,8\n2,1\n", "decimal comma, or a counter"),
        ("x,f\n0,1\n1,2\n2,3\n3.5,4\n", "line 5.*whole number of steps"),
        ("x,f\n0,1\n1,2\n2,3\n1000000000,4\n", "line 5.*gap"),
        ("x,f\n0,1\n1,2,5\n2,3\n3,4\n", "line 3 has more cells"),
        ("2031-03-01,1\n2031-03-02,2\n2031-03-02,3\n", "line 3.*twice"),
        ("2031-03-01,1\n2031-03-02,2\n2031-03-32,3\n", "line 3.*not a date"),
        ("01/01/2031,1\n01/02/2031,2\n01/03/2031,3\n", "day or the month first"),
        ("1\n2\n\n4\n5\n\n7\n", "line 3.*missing values, or mere spacing"),
        ('1\n"2\n3\n', "line 2.*quotation"),
        ("x,f\n0,\n1,\n2,\n", "only one of the named columns"),
        ("words\nonly\n", "no line of numbers"),
    ],
)
def test_unclear_tables_are_refused(read, text, message):
    with pytest.raises(qpn.InputError, match=message):
        read(text)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers(), min_size=2))
def test_numbers_survive_exactly(read, values):
    assert read("\n".join(map(repr, values))) == values


@given(st.text('0123456789,.;\t \n"-e#x', max_size=30))
def test_any_text_gives_values_or_a_message(read, text):
    try:
        assert all(isinstance(value, int | float | str) for value in read(text))
    except qpn.InputError as error:
        assert "table.csv" in str(error)


@pytest.mark.parametrize("mark", " ,\n")
def test_too_many_values_are_refused_before_they_are_parsed(read, mark, monkeypatch):
    monkeypatch.setattr("qpn.tables.cells.is_number", None)
    with pytest.raises(qpn.TooLargeError, match="more than 1,048,576 values"):
        read(f"1.5{mark}" * (2**20 + 200))
