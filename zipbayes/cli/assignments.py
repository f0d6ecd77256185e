import sys

import click
import pandas as pd

from zipbayes.cli import options
from zipbayes.cli.output import print_json, show
from zipbayes.display import FORMAT, Grid
from zipbayes.errors import InputError
from zipbayes.files import write_csv
from zipbayes.files.source import load
from zipbayes.homework import builtin_assignments, load_assignment
from zipbayes.homework.assignments.observations import observations, student_table


@click.command("assignments")
@click.argument("assignment", required=False)
@click.option("--toml", is_flag=True, help="Print its file, as a start for your own.")
@click.option("--student", metavar="ID", help="Print this student's own data, as CSV.")
@options.as_json
def command(assignment: str | None, toml: bool, student: str | None, as_json: bool) -> None:
    """List the built-in assignments, or show what one asks.

    \b
    Examples:
      zipbayes assignments
      zipbayes assignments zip-em
      zipbayes assignments zip-em --toml > week3.toml
      zipbayes assignments week3.toml --student 007 > 007.csv
    """
    if (toml or student is not None) and (assignment is None or as_json or (toml and student)):
        raise InputError("--toml and --student each print one file. Give one, with an assignment.")
    if assignment is not None and student is not None:
        loaded = load_assignment(assignment)
        table = student_table(loaded, observations(loaded), student)
        write_csv(table.apply(_whole_numbers), sys.stdout)
    elif assignment is not None and toml:
        click.echo(load(load_assignment(assignment).file, None).data, nl=False)
    elif assignment is not None:
        show(load_assignment(assignment), as_json)
    elif as_json:
        print_json({"format": FORMAT, "assignments": [a.to_dict() for a in builtin_assignments()]})
    else:
        rows = [
            [
                each.name,
                ", ".join(question.name for question in each.questions),
                each.data.path.name if each.data.path else "needs --data",
            ]
            for each in builtin_assignments()
        ]
        click.echo(Grid(["Assignment", "Asks for", "Data"], rows, numeric=False).text())


def _whole_numbers(column: pd.Series) -> pd.Series:
    """Counts are written as 3, not 3.0."""
    return pd.to_numeric(column, downcast="integer") if column.dtype.kind == "f" else column
