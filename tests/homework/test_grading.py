import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from zipbayes import InputError
from zipbayes.homework import grade
from zipbayes.homework.outcomes.em import EMOutcomes

FORMS = """\
Timestamp,Email Address,What is your estimate of w? (2 decimals),\
What is your estimate of w? (2 decimals) [Score],"And of λ, the Poisson mean?"
{},A@example.edu,0.40,1 / 1,"3,07"
{},a@example.edu,0.60,0 / 1,3.07
{},b@example.edu,,0 / 1,[1] 3.06514
"""
CANVAS = """\
name,id,section,submitted,attempt,101: Give the weight,1.0,102: Give the rate,1.0,score
    Points Possible,,,,,,1,,1,2
A,007,S1,2025-03-02 10:00:00 UTC,2,0.60,0,3.07,1,1
A,007,S1,2025-03-01 10:00:00 UTC,1,0.40,1,3.07,1,2
A,7,S1,2025-03-01 11:00:00 UTC,1,0.43,0,3.22,0,0
"""


def scores(grades):
    return [(student.id, student.check.score) for student in grades.students]


@pytest.mark.parametrize(
    ("later", "earlier", "score"),
    [
        ("2025/03/02 1:00:00 PM GMT+1", "2025/03/02 9:00:00 AM GMT+1", 2),
        ("3/14/2025 9:00:00", "3/9/2025 10:00:00", 2),
        ("01/04/2025 09:00", "14/03/2025 09:00", 2),
        ("1/4/2025 9:00", "2/3/2025 9:00", 1),  # either could be first, so the file's order holds
        ("46095.38", "46083.43", 2),
        ("soon", "", 1),
    ],
)
def test_google_forms(graded, later, earlier, score):
    grades = graded(FORMS.format(later, earlier, earlier))
    assert [student.check.score for student in grades.students] == [score, 1]
    assert "The last submission counts" in str(grades)


@pytest.mark.parametrize(("repeats", "score"), [("last", 1), ("first", 2), ("best", 2)])
def test_canvas(graded, repeats, score):
    grades = graded(CANVAS, mapping={"w": "weight", "λ": 8}, repeats=repeats)
    assert scores(grades) == [("007", score), ("7", 0)]


def test_headings_that_name_several_answers_are_resolved_by_elimination(graded):
    text = "id,BIC of the zero-inflated Poisson,BIC of the Poisson\n1,1056.85,1272.2\n"
    assert scores(graded(text, "zip-bic")) == [("1", 2)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CANVAS, {}, "No heading names w. Add --map"),
        (CANVAS, {"mapping": {"w": "1.0"}}, "columns 7 and 9"),
        (CANVAS, {"mapping": {"w": 6, "lambda": 6}}, "one column"),
        ("id,w,w,lambda\n1,2,3,4\n", {}, "unclear which column holds w"),
        ("id,w,lambda\n", {}, "no students"),
        ("a,b,w,lambda\n1,2,3,4\n", {}, "--id"),
    ],
)
def test_columns_are_never_guessed(graded, text, options, message):
    with pytest.raises(InputError, match=message):
        graded(text, **options)


def test_bad_rows_stop_nothing(graded):
    rows = [
        "Week 3",
        "id,w,lambda",
        "1,0,40,3,07",
        "2,0.40",
        ",0.4,3.07",
        ",1e999,-1",
        "id,w,lambda",
    ]
    grades = graded("\n".join([*rows, "Total,1.2,6.14"]))
    assert "8 (Total)" in grades.notes[0]
    assert grades.table[["id", "w verdict", "lambda verdict"]].to_numpy().tolist() == [
        ["1", "unreadable", "unreadable"],
        ["2", "correct", "blank"],
        ["", "correct", "correct"],
        ["", "unreadable", "wrong"],
    ]


def test_students_text_stays_text(tmp_path):
    ids = ["../../up", "a/b", "A/B", "CON", "=1+1", "007"]
    answers = pd.DataFrame({"id": ids, "w": "=SUM(A1)", "lambda": "<b>\x1b[2J"})
    grades = grade("zip-em", answers)
    grades.save(tmp_path / "out")
    assert len(list(tmp_path.glob("out/gradescope/0000?-results.json"))) == len(ids)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for name in ("grades.csv", "feedback.csv"):
        with (tmp_path / "out" / name).open(encoding="utf-8") as file:
            rows = list(csv.reader(file))
        assert rows[-1][0] == "007"
        assert not any(cell.startswith("=") for row in rows for cell in row)
    check = grades.students[0].check
    assert "<b>" not in check._repr_html_()
    assert "\x1b" not in str(check)


@pytest.mark.parametrize("hints", [[], ["--hints"]])
def test_the_command_writes_under_reports(run, hints):
    Path("class.csv").write_text("id,w,lambda\n007,0.60,3.0651\n008,0.60,\n")
    assert run("grade", "zip-em", "class.csv", *hints).exit_code == 0
    folder = Path("reports/grades-zip-em-class")
    assert pd.read_csv(folder / "mistakes.csv").iloc[0, :2].tolist() == ["swapped-weight", 2]
    results = json.loads((folder / pd.read_csv(folder / "grades.csv")["file"][0]).read_text())
    assert results["score"] == 1
    assert [(t["name"], t["max_score"], t["status"]) for t in results["tests"]] == [
        ("w", 1, "failed"),
        ("lambda", 1, "passed"),
    ]
    written = "".join(path.read_text("utf-8") for path in folder.rglob("*.*"))
    assert ("3.07" in written) != bool(hints)


def test_mistakes_are_worked_out_once_and_only_when_needed(graded, monkeypatch):
    calls, mistaken = [], EMOutcomes.mistaken
    monkeypatch.setattr(EMOutcomes, "mistaken", lambda e: calls.append(e) or mistaken(e))
    graded("id,w,lambda\n1,0.40,3.07\n")
    assert not calls
    grades = graded(
        "id,w,lambda\n" + "".join(f"{i},0.60{'1' * (i % 2)},3.07\n" for i in range(200))
    )
    assert (len(calls), grades.mistakes["swapped-weight"]) == (1, 200)
