import csv
import io

import numpy as np
import pandas as pd
import pytest

from zipbayes.files import read_observations, write_csv


def written(frame):
    stream = io.StringIO()
    write_csv(frame, stream)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline=None)))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_text_cannot_become_a_formula(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype), "x": -1.5})
    assert written(frame) == [[f"'{text}", "x"], [f"'{text}", "-1.5"]]
    assert frame[text].tolist() == [text]


def test_other_cells_are_unchanged():
    cells = ["007", "-0.5", "a,b", "a\r=1", -2, None]
    frame = pd.DataFrame({"a": cells, "b": pd.array([1, 2, 3, 4, 5, None], dtype="Int64")})
    assert [row[0] for row in written(frame)] == ["a", "007", "-0.5", "a,b", "a\n=1", "-2", ""]
    assert [row[1] for row in written(frame)] == ["b", "1", "2", "3", "4", "5", ""]


def test_numbers_read_back_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("zipbayes.files.csv_output._ROWS_PER_BLOCK", 40)
    frame = pd.DataFrame({"n": np.arange(100), "µ": np.random.default_rng(1).normal(size=100)})
    frame.loc[50, "µ"] = np.nan
    write_csv(frame, tmp_path / "out.csv")
    np.testing.assert_array_equal(read_observations(tmp_path / "out.csv", ["n", "µ"]), frame)


def test_symbols_are_marked_as_utf8_for_excel(tmp_path):
    write_csv(pd.DataFrame({"name": ["λ"]}), tmp_path / "greek.csv")
    write_csv(pd.DataFrame({"name": ["w"]}), tmp_path / "ascii.csv")
    assert (tmp_path / "greek.csv").read_bytes() == "name\nλ\n".encode("utf-8-sig")
    assert (tmp_path / "ascii.csv").read_bytes() == b"name\nw\n"
