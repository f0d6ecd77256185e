import re
from pathlib import Path
from typing import Any, get_args

import click

from zipbayes.cli import options
from zipbayes.cli.check import key_options
from zipbayes.cli.output import notice, show
from zipbayes.homework import grade
from zipbayes.homework.classes.grading import Repeats


@click.command("grade")
@click.argument("assignment")
@click.argument("file")
@key_options
@click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="NAME=COLUMN",
    callback=options.pairs,
    help="An answer's column: its heading, words from it, or its position.",
)
@click.option(
    "--id", "id_column", metavar="COLUMN", help="The column that alone says who a student is."
)
@click.option(
    "--repeats",
    type=click.Choice(get_args(Repeats)),
    default="last",
    show_default=True,
    help="Which of a student's submissions counts.",
)
@click.option("--sheet", help="The sheet of a workbook of answers.")
@click.option(
    "--out", type=Path, metavar="DIR", help="The grades' folder.  [default: under reports/]"
)
@options.as_json
def command(assignment: str, file: str, out: Path | None, as_json: bool, **rest: Any) -> None:
    """Grade a class's answers, and write feedback for each student.

    FILE has a row for each submission, as Canvas, Moodle, Google Forms and Microsoft Forms export
    them. The folder also gets canvas.csv and moodle.csv, for those gradebooks.

    \b
    Examples:
      zipbayes grade zip-em answers.csv
      zipbayes grade week3.toml quiz.csv --map w=8 --map lambda=10 --repeats best
    """
    grades = grade(assignment, file, **rest)
    name = f"grades-{grades.assignment.name}-{'stdin' if file == '-' else Path(file).stem}"
    folder = out or Path("reports", re.sub(r"\W+", "-", name)[:100].strip("-"))
    grades.save(folder)
    show(grades, as_json)
    notice(f"Grades: {folder / 'grades.csv'}")
