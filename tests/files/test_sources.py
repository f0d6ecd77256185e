import datetime
import gzip
import io
import zipfile

import openpyxl
import pytest

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.files import bundled, read_observations


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["tamaño", "Größe (µm)", "é", "°C", "prix €"])
def test_encodings(save, encoding, name):
    frame = read_observations(save(f"{name}\r\n1\r\n2\r\n".encode(encoding)))
    assert frame.to_dict("list") == {name: [1, 2]}


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"n\n1\n2\n")))
    frame = read_observations("-")
    assert frame["n"].tolist() == [1, 2]
    assert frame.attrs["source"] == "standard input"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (bytes(range(256)), "binary"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a readable workbook"),
        (gzip.compress(b"1\n" * 99, mtime=0)[:-9], "damaged"),
    ],
)
def test_files_that_are_not_tables(save, content, message):
    with pytest.raises(InputError, match=message):
        read_observations(save(content))


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_observations(tmp_path)
    with pytest.raises(InputError, match="no file"):
        read_observations(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("FILE_BYTES", b"1\n" * 51),
        ("FILE_BYTES", gzip.compress(b"1\n" * 51, mtime=0)),
        ("FILE_ROWS", b"1\n" * 200),
        ("FILE_ROWS", b"1 " * 200),
        ("FILE_COLUMNS", (b"1," * 200 + b"\n") * 2),
    ],
)
def test_limits(save, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="limit of 100 "):
        read_observations(save(content))


def test_workbook_limits(save_workbook, monkeypatch):
    path = save_workbook(Data=[[1], [2]])
    book = openpyxl.load_workbook(path)
    book.active["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="XFD1000000"):
        read_observations(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", " " * 200_000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacked"):
        read_observations(path)


def test_a_sheet_keeps_its_row_numbers_and_exact_values(save_workbook):
    day = datetime.date(2024, 1, 1)
    values = [1.234, -0.001, 2.5e-20, 7]
    rows = [[], ["Survey 2024"], [None, "day", "mass"], *([None, day, v] for v in values)]
    frame = read_observations(save_workbook(Data=rows, Empty=[], Notes=[["Weighed in 2024"]]))
    assert frame["mass"].to_dict() == dict(enumerate(values, 4))


def test_numbers_stored_as_text_do_not_change_real_ones(save_workbook):
    path = save_workbook(Data=[["x"], ["1,5"], ["2,5"], [1.234]])
    assert read_observations(path)["x"].tolist() == [1.5, 2.5, 1.234]


def test_several_sheets_need_a_choice(save_workbook):
    path = save_workbook(North=[[1], [2]], South=[[3], [4]])
    with pytest.raises(InputError, match=r"'North', 'South'.*--sheet"):
        read_observations(path)
    with pytest.raises(InputError, match="Did you mean 'South'"):
        read_observations(path, sheet="Suoth")
    for sheet in ("south", "2", 2):
        assert read_observations(path, sheet=sheet).iloc[:, 0].tolist() == [3, 4]


def test_bundled_data():
    assert read_observations(bundled("galaxies.csv")).shape == (82, 1)
    with pytest.raises(InputError, match=r"Did you mean 'iris\.csv'"):
        bundled("iris")
