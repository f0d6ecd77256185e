from pathlib import Path
from typing import Any, get_args

import click

from zipbayes.cli.output import notice
from zipbayes.homework.classes.gradescope import UserField, Visibility, build_autograder


@click.command("autograder")
@click.argument("assignment")
@click.option("--data", metavar="FILE", help="The data, in place of the assignment's own.")
@click.option(
    "--visibility",
    type=click.Choice(get_args(Visibility)),
    default="after_published",
    show_default=True,
    help="When students see their marks. With visible, right values are withheld.",
)
@click.option(
    "--id",
    "id_field",
    type=click.Choice(get_args(UserField)),
    default="email",
    show_default=True,
    help="What each student's own data were derived from.",
)
@click.option("--out", type=Path, default="autograder.zip", show_default=True, metavar="FILE")
def command(assignment: str, out: Path, **rest: Any) -> None:
    """Build a Gradescope autograder for an assignment.

    Students submit answers.txt, with a line such as w = 0.40 for each answer. Nothing that they
    submit is run.

    \b
    Examples:
      zipbayes autograder zip-em
      zipbayes autograder week3.toml --visibility after_due_date --out week3.zip
    """
    build_autograder(assignment, out, **rest)
    notice(f"Wrote {out}. Upload it under Configure Autograder.")
