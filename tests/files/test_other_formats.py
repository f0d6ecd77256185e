import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.files import read_cells, read_observations, read_variables

TABLE = pd.DataFrame({"y": [3.0, np.nan, 1.234], "ward": ["1", "2", "Total"]})


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_zip_that_holds_one_table(save, save_workbook):
    clutter = {"__MACOSX/._a.csv": "\0", "README.txt": "Eggs", "codebook.pdf": "%PDF"}
    path = save(zipped({"survey/a.csv": "n\n1\n2\n", **clutter}), "a.zip")
    assert read_observations(path)["n"].to_dict() == {2: 1, 3: 2}
    assert read_cells(path)["column 1"].tolist() == ["n", "1", "2"]
    book = save_workbook(Data=[["n"], [5]]).read_bytes()
    assert read_observations(save(zipped({"a.xlsx": book})))["n"].tolist() == [5]


def test_a_zip_of_several_tables_or_past_the_limit(save, monkeypatch):
    with pytest.raises(InputError, match=r"'a\.csv' and 'b\.csv'"):
        read_observations(save(zipped({"a.csv": "1", "b.csv": "2"})))
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_observations(save(zipped({"a.csv": "1\n" * 1000})))


WRITERS = {
    "Stata 10": lambda table, path: table.to_stata(path, write_index=False, version=114),
    "Stata 14": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "Parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_typed_files_keep_their_types(kind, tmp_path):
    WRITERS[kind](TABLE, path := tmp_path / "data")
    frame = read_variables(path, ["Y", "ward"])
    np.testing.assert_array_equal(frame["Y"], TABLE.y)
    assert frame["ward"].to_dict() == {1: "1", 2: "2", 3: "Total"}
    np.testing.assert_array_equal(read_observations(path, ["y"])["y"], TABLE.y)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match="cut short"):
        read_observations(path)


def test_stata_labels_make_categories_only_if_every_value_has_one(tmp_path):
    table = pd.DataFrame({"visits": [0, 4, 2], "dose": [2, 1, 2]})
    labels = {"visits": {0: "none"}, "dose": {1: "low", 2: "high"}}
    table.to_stata(path := tmp_path / "a.dta", write_index=False, value_labels=labels)
    frame = read_variables(path, ["visits", "dose"])
    assert frame["visits"].tolist() == [0, 4, 2]
    assert frame["dose"].tolist() == ["high", "low", "high"]
    assert list(frame["dose"].cat.categories) == ["low", "high"]
    assert read_observations(path, ["dose"])["dose"].tolist() == [2, 1, 2]


@pytest.mark.parametrize(
    ("content", "name", "program"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4", mtime=0), "a", "an R"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3", mtime=0), "a", "an R"),
        (b"\xfd7zXZ\0\0", "a.rda", "an R"),
        (b"$FL2@(#) SPSS DATA FILE\0", "a", "an SPSS"),
    ],
)
def test_other_programs_files_are_named(save, content, name, program):
    with pytest.raises(InputError, match=f"{program} data file.*CSV"):
        read_observations(save(content, name))


@pytest.mark.parametrize("asked", ["x1,x2,x3", "x1:x3", "2-5", "X*", "x1, x2:x3"])
def test_many_columns_at_once(save, asked):
    path = save("site,x1,n,x2,x3,xtra\na,1,9,2,3,u\nb,4,9,5,6,v\n")
    assert list(read_observations(path, [asked], freq="n")) == ["x1", "x2", "x3", "n"]


def test_a_name_wins_over_a_list_or_a_range(save):
    path = save('a,b,"a,b",a:b\n1,2,3,4\n5,6,7,8\n')
    assert read_observations(path, ["a,b", "a:b"]).iloc[0].tolist() == [3, 4]


@pytest.mark.parametrize("cell", ["<400", "> 1.5", "10+", "<LOD"])
def test_a_censored_value_is_not_called_missing(save, cell):
    with pytest.raises(InputError, match=r"row 4.*biases") as refusal:
        read_observations(save(f"load\n512\n800\n{cell}\n950\n"))
    assert "NA" not in str(refusal.value)


def test_codes_are_text_if_any_is(save):
    path = save("y,ward,year\n1,1,9\n2,2,10\n3,K,9\n")
    frame = read_variables(path, ["ward", "year"], codes=["ward", "year"])
    assert frame.to_dict("list") == {"ward": ["1", "2", "K"], "year": [9, 10, 9]}


def test_a_markdown_fence_is_no_row(save):
    frame = read_variables(save("```csv\ny,x\n1,a\n２,b\n```\n"), ["y", "x"])
    assert frame["y"].to_dict() == {3: 1, 4: 2}
