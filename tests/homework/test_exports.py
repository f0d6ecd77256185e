"""Each service's export, in its layout, with invented rows."""

import zipfile

import pytest

from zipbayes import InputError, grade

MOODLE = """\
Last name,First name,ID number,Email address,Status,Started,Completed,Grade/2.00,\
Response 1,Response 2
S,a,097,a@example.edu,Finished,1 April 2026  9:00 AM,1 April 2026  9:10 AM,-,0.40,3.07
S,a,097,a@example.edu,Finished,9 March 2026  9:00 AM,9 March 2026  9:10 AM,-,0.45,3.33
S,a,097,a@example.edu,Never submitted,2 April 2026  9:00 AM,-,-,0.11,-
S,b,,b@example.edu,Finished,2 March 2026  9:00 AM,2 March 2026  9:10 AM,-,-,3.07
S,b,,b@example.edu,In progress,4 March 2026  9:00 AM,-,-,0.5,1
S,c,099,c@example.edu,Overdue,4 March 2026  9:00 AM,-,-,0.40,-
Overall average,,,,,,,1.5,,
"""
MICROSOFT = """\
ID,Start time,Completion time,Email,Name,Total points,Estimate of w,Points - Estimate of w,\
Feedback - Estimate of w,Estimate of lambda,Points - Estimate of lambda
1,3/2/26 9:06:23,3/2/26 9:17:10,{0},,0,0.45,0,,3.07,0
2,3/2/26 9:16:23,3/2/26 9:27:10,{1},,0,0.4,0,,3.07,0
3,3/2/26 11:06:23,3/2/26 11:17:10,{0},,0,0.4,0,,3.07,0
"""
ANONYMOUS_CANVAS = """\
section,section_id,section_sis_id,submitted,attempt,101: What is w?,1.0,102: What is λ?,1.0,score
S1,5,s5,2026-03-02 10:00:00 UTC,1,0.4,0,3.07,0,0
S1,5,s5,2026-03-02 11:00:00 UTC,1,0.6,0,3.07,0,0
"""


def scores(grades):
    return [(student.id, student.check.score) for student in grades.students]


def test_moodles_last_finished_attempt_counts(graded):
    grades = graded(MOODLE, mapping={"w": "Response 1", "lambda": "Response 2"})
    assert scores(grades) == [("097", 2), ("b@example.edu", 1), ("099", 1)]
    assert grades.students[1].check.answers["w"].verdict == "blank"
    assert "Rows passed over as unfinished: 4 and 6." in grades.notes
    assert "Rows graded though unfinished, since the student has no other: 7." in grades.notes


def test_an_attempt_of_dashes_is_unfinished_in_any_language(graded):
    text = "id,Beendet,w,lambda\n1,2. März,0.40,3.07\n1,-,-,-\n"
    assert scores(graded(text)) == [("1", 2)]


def test_microsofts_id_counts_responses_and_not_students(graded):
    signed = graded(MICROSOFT.format("a@example.edu", "b@example.edu"))
    assert scores(signed) == [("a@example.edu", 2), ("b@example.edu", 2)]
    assert scores(graded(MICROSOFT.format("anonymous", "anonymous"))) == [("", 1), ("", 2), ("", 2)]


def test_a_sections_id_is_no_students(graded):
    grades = graded(ANONYMOUS_CANVAS)
    assert scores(grades) == [("", 2), ("", 1)]
    assert "without an id" in str(grades)
    with pytest.raises(InputError, match="--id"):
        graded("Section,w,lambda\nA,0.4,3.07\nA,0.6,3.07\n")


@pytest.mark.parametrize(
    ("heading", "cells", "options"),
    [
        ("7: Fit w and lambda. lambda = [a] and w = [b]", ['"3.07,0.40"', r'"3\,07,"', "0.4"], {}),
        ("7: w = [w] and λ = [l]; round w", ['"0.40,3.07"', r'",3\,07"', "0.4"], {}),
        (
            "Response 1",
            ["part 1: 3.07; part 2: 0.40", '"part 1: 3,07; part 2: "', "0.4"],
            {"mapping": {"lambda": 2, "w": 2}},
        ),
    ],
)
def test_two_blanks_in_one_cell(graded, heading, cells, options):
    rows = "".join(f"{at},{cell}\n" for at, cell in enumerate(cells))
    table = graded(f"id,{heading}\n{rows}", **options).table
    assert table[["w verdict", "lambda verdict"]].to_numpy().tolist() == [
        ["correct", "correct"],
        ["blank", "correct"],
        ["unreadable", "unreadable"],
    ]


def test_a_decimal_comma_is_not_two_blanks(graded):
    with pytest.raises(InputError, match="unclear which column"):
        graded('id,w given lambda\n1,"0,40"\n')


def test_one_id_under_two_emails_is_two_students_unless_ids_are_chosen(graded):
    text = "Username,Student ID,w,lambda\na@example.edu,017,0.4,3.07\nc@example.edu,017,0.6,3.07\n"
    grades = graded(text)
    assert scores(grades) == [("017", 2), ("017", 1)]
    assert "017 was given by a@example.edu and c@example.edu" in grades.notes[0]
    chosen = graded(text, id_column="Student ID")
    assert scores(chosen) == [("017", 1)]
    assert "count as one student's" in chosen.notes[0]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["017,a@example.edu,", ",A@example.edu,"], [("017", 1)]),
        (["017,a@example.edu,", "017,,"], [("017", 1)]),
        ([",a@example.edu,", ",b@example.edu,"], [("a@example.edu", 2), ("b@example.edu", 1)]),
        (["071,a@example.edu,", "017,a@example.edu,"], [("017", 1)]),
        (["017,lab@example.edu,A", "018,lab@example.edu,B"], [("017", 2), ("018", 1)]),
        (["017,,A", "017,,B"], [("017", 2), ("017", 1)]),
        (["017,,A B", '017,,"b, a"'], [("017", 1)]),
        (["n/a,,", "n/a,,"], [("", 2), ("", 1)]),
    ],
)
def test_who_is_the_same_student(graded, rows, expected):
    text = "id,email,name,w,lambda\n{},0.4,3.07\n{},0.6,3.07\n9,z@example.edu,Z,,\n".format(*rows)
    assert scores(graded(text))[:-1] == expected


@pytest.mark.parametrize(
    "text",
    [
        "id,w,lambda\n,(share),(eggs)\n{}",
        "id,w,lambda\ntext,proportion,eggs per nest\n{}",
        "```csv\nid,w,lambda\n{}```\n",
        "Answers for w and lambda\nCourse,Statistics\nid,w,lambda\n{}Source: the week 3 quiz\n",
        "id,w,lambda\n{}Class average,0.5,3.07\n",
    ],
)
def test_units_fences_and_footnotes_are_no_students(graded, text):
    assert scores(graded(text.format("1,0.4,3.07\n2,0.6,3.07\n"))) == [("1", 2), ("2", 1)]


def test_a_student_may_be_called_mean(graded):
    assert scores(graded("Surname,id,w,lambda\nMean,1,0.4,3.07\n")) == [("1", 2)]


def test_an_unclosed_quotation_mark_costs_nobody(graded):
    assert scores(graded('id,w,lambda\n1,"0.4,3.07\n2,0.4,3.07\n')) == [("1", 2), ("2", 2)]


def test_a_zipped_export(tmp_path):
    with zipfile.ZipFile(tmp_path / "quiz.csv.zip", "w") as archive:
        archive.writestr("quiz.csv", "id,w,lambda\n1,0.4,3.07\n")
    assert scores(grade("zip-em", tmp_path / "quiz.csv.zip")) == [("1", 2)]
