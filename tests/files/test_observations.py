import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from zipbayes.errors import InputError
from zipbayes.files import read_observations

NAN = float("nan")

# Each holds the observations 12, 0 and 5: (text, the column's name, their rows).
SAME_COUNTS = {
    "no header": ("12\n0\n5\n", "column 1", [1, 2, 3]),
    "no last line end": ("count\n12\n0\n5", "count", [2, 3, 4]),
    "floats": ("n\n12.0\n0.0\n5e0\n", "n", [2, 3, 4]),
    "blank lines around": ("\n\nn\n12\n0\n5\n\n \n", "n", [4, 5, 6]),
    "header of two words": ("egg count\n12\n0\n5\n", "egg count", [2, 3, 4]),
    "sodium": ("Na\n12\n0\n5\n", "Na", [2, 3, 4]),
    "title": ("Survey 2024\neggs\n12\n0\n5\n", "eggs", [3, 4, 5]),
    "title with a comma": ("Nests, 2024\n\neggs\n12\n0\n5\n", "eggs", [4, 5, 6]),
    "title alone": ("Survey 2024\n\n12\n0\n5\n", "Survey 2024", [3, 4, 5]),
    "padded title": ("Survey,\n,\nsite,eggs\na,12\nb,0\nc,5\n,\n", "eggs", [4, 5, 6]),
    "title with a number": ("Year,2024\n\nsite,eggs\na,12\nb,0\nc,5\n", "eggs", [4, 5, 6]),
    "title and no header": ("Survey 2024\na,12\nb,0\nc,5\n", "column 2", [2, 3, 4]),
    "title over aligned": ("Survey 2024\n\nsite eggs\na 12\nb 0\nc 5\n", "eggs", [4, 5, 6]),
    "empty rows": ("site,eggs\n\na,12\n,\nb,0\n\nc,5\n", "eggs", [3, 5, 7]),
    "trailing separators": ("eggs;;\n12;;\n0;;\n5;;\n;;\n", "eggs", [2, 3, 4]),
    "trailing commas below": ("eggs\n12,\n0,\n5,\n", "eggs", [2, 3, 4]),
    "leading empty column": (",eggs\n,12\n,0\n,5\n", "eggs", [2, 3, 4]),
    "R write.csv": ('"","x"\n"1",12\n"2",0\n"3",5\n', "x", [2, 3, 4]),
    "R write.table": ('"x"\n"1" 12\n"2" 0\n"3" 5\n', "x", [2, 3, 4]),
    "R write.table, commas": ('"x"\n"4",12\n"2",0\n"9",5\n', "x", [2, 3, 4]),
    "R print": ("  eggs site\n1   12    a\n2    0    b\n3    5    c\n", "eggs", [2, 3, 4]),
    "pandas index": (",eggs\n0,12\n1,0\n2,5\n", "eggs", [2, 3, 4]),
    "pandas index, twice": (",Unnamed: 0,eggs\n0,0,12\n1,1,0\n2,2,5\n", "eggs", [2, 3, 4]),
    "pandas unnamed series": (",0\n0,12\n1,0\n2,5\n", "0", [2, 3, 4]),
    "savetxt header": ("# eggs\n12\n0\n5\n", "eggs", [2, 3, 4]),
    "comments": ("# a, b\neggs\n12\n# 7\n0\n5\n# end\n", "eggs", [3, 5, 6]),
    "row commented out": ("site,eggs\na,12\n# x,7\nb,0\nc,5\n", "eggs", [2, 4, 5]),
    "sep line": ("sep=;\nsite;eggs\na;12\nb;0\nc;5\n", "eggs", [3, 4, 5]),
    "doubled carriage returns": ("n\r\r\n12\r\r\n0\r\r\n5\r\r\n", "n", [2, 3, 4]),
    "aligned phrases": (
        "site  egg count\nOld Wood  12\nFen        0\nA B C      5\n",
        "egg count",
        [2, 3, 4],
    ),
    "spaces in labels": ("site,eggs\nplot 1,12\nplot 2,0\nplot 3,5\n", "eggs", [2, 3, 4]),
    "semicolons in labels": ("site,eggs\na;x,12\nb;x,0\nc;x,5\n", "eggs", [2, 3, 4]),
    "cell of two lines": ('note,eggs\n"a\nb",12\nc,0\nd,5\n', "eggs", [2, 3, 4]),
    "short rows": ("eggs,note\n12,late\n0\n5\n", "eggs", [2, 3, 4]),
    "dates and booleans": (
        "day,ok,n\n2024-01-01,TRUE,12\n2024-01-02,FALSE,0\n2024-01-03,TRUE,5\n",
        "n",
        [2, 3, 4],
    ),
    "category called average": ("q,n\naverage,12\npoor,0\naverage,5\n", "n", [2, 3, 4]),
    "one line": ("12, 0, 5\n", "column 1", [1, 2, 3]),
    "one line, tight": ("12,0,5", "column 1", [1, 2, 3]),
    "one line, spaces": ("12 0  5", "column 1", [1, 2, 3]),
    "one line, named": ("eggs\n12, 0, 5,\n", "eggs", [1, 2, 3]),
    "one line, labelled": ("eggs,12,0,5\n", "eggs", [1, 2, 3]),
    "one line, from Python": ("[12, 0, 5]\n", "column 1", [1, 2, 3]),
    "one line, from R": ("c(12, 0, 5)\n", "column 1", [1, 2, 3]),
}


@pytest.mark.parametrize(("text", "name", "rows"), SAME_COUNTS.values(), ids=SAME_COUNTS)
def test_layouts_give_the_same_counts(save, text, name, rows):
    frame = read_observations(save(text))
    assert frame.to_dict("list") == {name: [12, 0, 5]}
    assert frame.index.tolist() == rows


VALUES = {
    "first row NA": ("NA\n3\n4\n", {}, [NAN, 3, 4]),
    "first row NA, labelled": ("a,NA\nb,3\nc,4\n", {}, [NAN, 3, 4]),
    "first row empty, labelled": ("a,\nb,3\nc,4\n", {}, [NAN, 3, 4]),
    "missing spellings": ("x\n1\n\nN/A\nnan\n NA \n#N/A\n2\n", {}, [1, *[NAN] * 5, 2]),
    "pandas' last missing cell": ('x\n1\n""\n', {}, [1, NAN]),
    "row of NA is a row": ("x,y\n1,2\nNA,NA\n,\n3,4\n", {"columns": ["x"]}, [1, NAN, 3]),
    "mostly missing": ("s,x\na,1\nb,2\nc,\nd,\ne,\nf,\n", {}, [1, 2, *[NAN] * 4]),
    "mostly missing, one column": ("x\n1\nNA\nNA\nNA\n", {}, [1, NAN, NAN, NAN]),
    "mostly missing, no header": ("1\n2\nNA\nNA\nNA\n", {}, [1, 2, NAN, NAN, NAN]),
    "comma and space": ("1, 2\n3, 4.5\n", {"columns": [2]}, [2, 4.5]),
    "footnote": ("s,x\na,1\nb,2\nSource: me\n", {}, [1, 2, NAN]),
    "mostly missing, titled": ("A b\n\na,\nb,1\nc,\nd,\n", {}, [NAN, 1, NAN, NAN]),
    "infinity": ("x\n1\ninf\n-Inf\n", {}, [1, np.inf, -np.inf]),
    "Unicode minus": ("x\n−1.5\n2\u00a0\n", {}, [-1.5, 2]),
    "huge integer": ("x\n1\n123456789012345678901234\n", {}, [1, 123456789012345678901234.0]),
    "decimal commas": ("mass\n1,29\n2\n-3,5\n", {}, [1.29, 2, -3.5]),
    "decimal commas, no header": ("1,29\n2,05\n7,5\n", {}, [1.29, 2.05, 7.5]),
    "decimal commas, told": ("1,29\n4,5\n", {"decimal": ","}, [1.29, 4.5]),
    "decimal commas, quoted": ('s,m\na,"1,29"\nb,"2,5"\n', {}, [1.29, 2.5]),
    "decimal commas, aligned": ("site mass\na 1,29\nb 2,5\n", {}, [1.29, 2.5]),
    "decimal commas, one line": ("1,5 2,25 3,5\n", {}, [1.5, 2.25, 3.5]),
    "thousands": ('s,m\na,"1,234.5"\nb,"2,000"\nc,7\n', {}, [1234.5, 2000, 7]),
    "thousands, European": ("s;m\na;1.234,5\nb;2.000\nc;3 000\n", {}, [1234.5, 2000, 3000]),
    "thousands, told": ("n\n1,234\n987\n", {"decimal": "."}, [1234, 987]),
    "three decimals, told": ("n\n1,234\n987\n", {"decimal": ","}, [1.234, 987]),
    "three decimals": ("x\n1.234\n2.345\n", {}, [1.234, 2.345]),
    "mark shown by a neighbour": (
        "a;b\n1,5;1,234\n2,5;2,345\n",
        {"columns": ["b"]},
        [1.234, 2.345],
    ),
    "year as a name": ("site,2020\na,3\nb,4\n", {"columns": ["2020"]}, [3, 4]),
    "year as a name, told": ("2020\n3\n4\n5\n", {"header": True}, [3, 4, 5]),
    "year as data, told": ("2020\n3\n4\n5\n", {"header": False}, [2020, 3, 4, 5]),
    "value that is also a position": ("2,5\n1,7\n9,3\n", {"columns": ["2"]}, [5, 7, 3]),
    "position": ("a,b\n1,2\n3,4\n", {"columns": [2]}, [2, 4]),
    "case and spaces": ("a, Egg Count \n1,2\n3,4\n", {"columns": ["eggcount"]}, [2, 4]),
    "exact name first": ("x,X\n1,2\n3,4\n", {"columns": ["X"]}, [2, 4]),
    "name finds the header": ("Survey\neggs\n1\n2\n", {"columns": ["eggs"]}, [1, 2]),
    "one row": ("a,b\n1,2\n", {"columns": ["b"]}, [2]),
}


@pytest.mark.parametrize(("text", "options", "values"), VALUES.values(), ids=VALUES)
def test_values(save, text, options, values):
    assert_array_equal(read_observations(save(text), **options).iloc[:, 0], values)


REFUSED = {
    "empty": ("", "is empty"),
    "blank": ("\n,,\n \n", "is empty"),
    "header only": ("eggs\n", "no observations"),
    "two numeric columns": (
        "eggs,chicks\n5,2\n3,4\n5,1\n",
        r"'eggs', 'chicks'.*--column, .*a:d\.$",
    ),
    "frequency table": ("eggs,nests\n0,9\n1,4\n2,4\n", "--column eggs --freq nests"),
    "columns or decimals": ("1,29\n4,5\n", "--decimal ,"),
    "label or column": ("a 1,29\nb 4,5\n", "--decimal ,"),
    "wrapped list": ("1 2 3\n4 5 6\n7 8\n", "line of its own"),
    "wrapped list, commas": ("1,2,3,\n4,5,6,\n7,8,9,\n1,2,3,\n7\n", "line of its own"),
    "list of decimal commas": ("1,5, 2,5, 3,5\n", "'1,5' could be one number"),
    "text": ("eggs\n1\n2\n3 or 4\n5\n", "row 4, column 'eggs': '3 or 4'"),
    "text first": ("eggs\nnone\n1\n2\n", "row 2.*'none'"),
    "text first, long header": ("egg count\n<5\n1\n2\n", "row 2.*'<5'"),
    "text first, labelled": ("site,eggs\na,many\nb,1\nc,2\n", "row 2.*'many'"),
    "text first, no header": ("1O\n1\n2\n", "--header"),
    "text first, no header, a word": ("about 1.5\n1\n2\n", "--header"),
    "label joined to a list": ("eggs: 12, 0, 5\n", "'eggs: 12' is not a number"),
    "one number or two": ("1\n2\n3 500\n4\n", "row 3.*line of its own"),
    "title over a tally": ("Title\n0 14\n1 3\n2 5\n", "--freq"),
    "repeated header": ("eggs\n1\n2\neggs\n3\n", "row 4.*'eggs'"),
    "second table": ("s,eggs\na,1\nb,2\n\ns,chicks\na,3\nb,4\n", "row 5.*'chicks'"),
    "booleans": ("ok\nTRUE\nFALSE\n", "row 2.*not a number"),
    "dates": ("day\n2024-01-01\n2024-01-02\n", "row 2.*'2024-01-01'"),
    "underscore": ("x\n1\n1_000\n", "'1_000'"),
    "units": ("year,mass\n2001,5 kg\n2005,600 g\n", "'year', 'mass'"),
    "only row numbers": ("id,s\n" + "".join(f"{n},a\n" for n in range(9)), "numbers the rows"),
    "thousand or decimal": ("n\n987\n1,234\n", "row 3.*'1,234'.*--decimal"),
    "thousand or decimal, point": ("s;n\na;987\nb;1.234\n", "'1.234'.*--decimal"),
    "mixed marks": ("s;x\na;1.5\nb;2.5\nc;3,5\n", "row 4.*'3,5'.*decimal mark"),
    "one wide row": ("s,x\na,1\nb,2,5\nc,3\n", "row 3 has more cells"),
    "unquoted decimal commas": ("s,x\na,1,5\nb,2,5\n", "row 2 has more cells"),
    "gap in aligned columns": ("s x t\na 1 u\nb v\nc 3 w\nd 4 w\n", "row 3 has fewer"),
    "open quote": ('s,x\na,1\n"b,2\nc,3\n', "row 3.*quotation"),
    "two open quotes": ('s,x\na,1\n"b,2\nc,3\n"d,4\n', "row 3.*quotation"),
    "totals": ("s,x\na,1\nb,2\n\nTotal,3\n", "row 5.*'Total'"),
    "year or datum": ("site,2020\na,3\nb,4\nc,1\n", "--header"),
    "pandas' 0 or datum": ("0\n1.5\n2.25\n0.5\n", "--no-header"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(save, text, message):
    with pytest.raises(InputError, match=message):
        read_observations(save(text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["egs"]}, "Did you mean 'eggs'"),
        ({"columns": ["9"]}, "no column '9'"),
        ({"columns": ["n"]}, "Columns 2 and 3"),
        ({"columns": ["eggs"], "freq": "1"}, "chosen twice"),
        ({"decimal": ";"}, "decimal mark"),
        ({"sheet": "1"}, "not a workbook"),
        ({"columns": ["1"], "header": False}, "row 1.*'eggs'"),
    ],
)
def test_bad_options(save, options, message):
    with pytest.raises(InputError, match=message):
        read_observations(save("eggs,n,n\n1,2,3\n4,5,6\n"), **options)


def test_the_frame_says_where_it_came_from(save):
    frame = read_observations(save("n,y,x\n1,2,3\n4,5,6\n"), ["x", "y"], freq="n")
    assert frame.to_dict("list") == {"x": [3, 6], "y": [2, 5], "n": [1, 4]}
    assert list(frame) == ["x", "y", "n"]
    assert (frame.dtypes == "float64").all()
    assert isinstance(frame.index, pd.RangeIndex)
    assert frame.index.name == "row"
    assert frame.attrs == {"source": "data.csv"}


def test_a_forgotten_frequency_column_is_pointed_out(save):
    path = save("eggs,nests\n0,9\n1,4\n2,4\n")
    assert "--freq nests" in read_observations(path, ["eggs"]).attrs["hint"]
    tallied = read_observations(path, freq="nests")
    assert list(tallied) == ["eggs", "nests"]
    assert "hint" not in tallied.attrs


@pytest.mark.parametrize("row", ["b,x", "b,1,2", "b,1,,,2", 'b,"1,234"', '"b,1'])
@pytest.mark.parametrize("before", [2_999, 3_000, 3_001])
def test_faults_far_down_are_found(save, monkeypatch, row, before):
    monkeypatch.setattr("zipbayes.files.body._CELLS_PER_CHUNK", 2_997)  # 1,000 rows
    with pytest.raises(InputError, match=f"row {before + 2}"):
        read_observations(save("s,x\n" + "a,7\n" * before + f"{row}\na,7\n"))


def test_a_long_line_of_numbers(save):
    values = np.arange(100_000) % 97
    frame = read_observations(save(", ".join(map(str, values))))
    assert_array_equal(frame.iloc[:, 0], values)
