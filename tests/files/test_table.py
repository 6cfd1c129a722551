import pytest
from hypothesis import given
from hypothesis import strategies as st

import qpn

VALUES = [0.5, -1.25, 3, 0.5]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(text):
        path.write_bytes(text.encode())
        return qpn.read_values(path)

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
        "0.5,\n-1.25,\n3,\n5E-1,\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    assert read(text) == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\nthree\n", "line 3"),
        ("1\nnan\n", "line 2.*finite"),
        ("nan\n1\n2\n", "line 1.*finite"),
        ("value\n#N/A\n1\n2\n", "line 2"),
        ("1\n#DIV/0!\n2\n", "line 2"),
        ("value\nn/a\n1\n2\n", "line 2"),
        ("x,f\n0,about 3\n1,2.5\n2,3.5\n", "line 2"),
        ("n/a,0.5,0.1\n1,2.5,3\n", "line 1"),
        ("1,checked\n2,checked\n", "column of text"),
        ("1.2.3\n1\n2\n", "line 1"),
        ("1,200\n3,400\n15\n", "decimals or thousands"),
        ("0.5 1\n0.7 2\n", "2 columns"),
        ("0,1\n1,\n2,5\n3,7\n", "line 2"),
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
def test_any_text_gives_numbers_or_a_message(read, text):
    try:
        assert all(isinstance(value, int | float) for value in read(text))
    except qpn.InputError as error:
        assert "table.csv" in str(error)
