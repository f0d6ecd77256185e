import pytest

from zipbayes.errors import InputError
from zipbayes.files import read_cells, read_variables


def test_variables_keep_text_and_take_the_names_asked_for(save):
    path = save("Calls;Food Type;t\n1;None;0,5\n\n2; grain ;NA\n3;NA;1,5\n")
    frame = read_variables(path, ["t", "food_type", "calls"])
    assert list(frame) == ["t", "food_type", "calls"]
    assert frame.index.tolist() == [2, 4, 5]
    assert frame["food_type"].dropna().to_dict() == {2: "None", 4: "grain"}
    assert frame["t"].dropna().to_dict() == {2: 0.5, 5: 1.5}
    assert frame["calls"].dtype == "float64"


def test_booleans_are_categories(save):
    frame = read_variables(save("y,fed\n1,TRUE\n2,FALSE\n"), ["y", "fed"])
    assert frame["fed"].tolist() == ["TRUE", "FALSE"]


def test_stray_text_does_not_turn_numbers_into_categories(save):
    with pytest.raises(InputError, match=r"row 3.*'two'"):
        read_variables(save("y,x\n1,1\n2,two\n3,3\n"), ["y", "x"])


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_cells_are_as_typed(save, separator):
    text = 'id|"w, or ""psi""?"|why\n007|0.40|"one,\ntwo"\n||\n008|| NA\n# 9\n'
    frame = read_cells(save(text.replace("|", separator)))
    assert frame.T.to_dict("list") == {
        1: ["id", 'w, or "psi"?', "why"],
        2: ["007", "0.40", "one,\ntwo"],
        4: ["008", "", " NA"],
        5: ["# 9", "", ""],
    }


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("id;w;mu\n1;0,4;3,1\n2;0,5;3,2\n", ["2", "0,5", "3,2"]),
        ("id;w, rounded\n1;0,4\n2;0,5\n", ["2", "0,5"]),
        ("id,w,mu\n1,0.4;0.6\n2\n", ["2", "", ""]),
        ('id, w\n1, "0,4"\n', ["1", "0,4"]),
        ("name\nAda Lovelace\n", ["Ada Lovelace"]),
    ],
)
def test_the_separator_of_cells(save, text, last):
    assert read_cells(save(text)).iloc[-1].tolist() == last


def test_cells_of_a_workbook(save_workbook):
    frame = read_cells(save_workbook(Class=[["id", "w"], ["007", 0.4], [8, None]]))
    assert frame.to_numpy().tolist() == [["id", "w"], ["007", "0.4"], ["8", ""]]


@pytest.mark.parametrize(
    "rows",
    [
        [["1", '"0.4', "3"], ["2", "0.5", "3"], ["3", "0.6", "3"]],
        [["1", '"0.4', "3"], ["2", "0.5", "3"], ["3", "0.6", '3"']],
    ],
)
def test_a_stray_quote_does_not_swallow_students(save, rows):
    text = "\n".join(map(",".join, [["id", "w", "mu"], *rows]))
    assert read_cells(save(text)).to_numpy().tolist()[1:] == rows


def test_prose_of_several_lines_is_one_cell(save):
    frame = read_cells(save('id,why\n1,"It rose.\nThen, it fell."\n'))
    assert frame.iloc[1:].to_numpy().tolist() == [["1", "It rose.\nThen, it fell."]]


def test_markdown_fences_and_rules_are_no_rows(save):
    frame = read_cells(save("```csv\nid|w\n---|:--:\n1|0.4\n```\n"))
    assert frame.T.to_dict("list") == {2: ["id", "w"], 4: ["1", "0.4"]}
