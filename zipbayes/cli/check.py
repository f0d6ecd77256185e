from typing import Any

import click

from zipbayes.cli import options
from zipbayes.cli.audit import draw_options, figure_file
from zipbayes.cli.output import show
from zipbayes.errors import InputError
from zipbayes.homework import check

key_options = options.together(
    click.option("--data", metavar="FILE", help="The data, in place of the assignment's own."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME",
        help="Of the data: a name or position.",
    ),
    click.option("--freq", metavar="NAME", help="The data's column of frequencies."),
    click.option(
        "--hints/--no-hints",
        default=None,
        help="Name the mistakes, but withhold the right values.  [default: as the assignment says]",
    ),
)


@click.command("check")
@click.argument("assignment")
@click.argument("answers", nargs=-1, metavar="NAME=VALUE…")
@key_options
@click.option("--student", metavar="ID", help="Your id, where each student has their own data.")
@click.option(
    "--iterates", metavar="FILE", help="Your table of EM's steps, to find where it departs."
)
@click.option(
    "--samples",
    multiple=True,
    metavar="FILE",
    help="Your sampler's draws, to hold against the posterior. Repeat it for a file a chain.",
)
@options.together(draw_options, options.dialect, options.as_json)
@click.pass_context
def command(
    ctx: click.Context,
    assignment: str,
    answers: tuple[str, ...],
    samples: tuple[str, ...],
    plot: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Check your answers, and learn which mistakes would give them.

    ASSIGNMENT is a name that `zipbayes assignments` lists, or a TOML file. The exit status is 1
    unless every answer is right.

    \b
    Examples:
      zipbayes check zip-em w=0.43 lambda=3.22
      zipbayes check zip-em w=0.25 lambda=4.10 --data counts.csv --hints
      zipbayes check zip-em --iterates steps.csv
      zipbayes check zip-posterior --samples draws.csv --plot draws.png
    """
    if plot and not samples:
        raise InputError("--plot draws a sampler's draws. Add --samples, or leave it out.")
    with figure_file(plot) as draw:
        result = check(assignment, _named(answers), samples=samples or None, **rest)
        if result.samples:
            draw(result.samples)
    show(result, as_json)
    ctx.exit(0 if result.correct else 1)


def _named(words: tuple[str, ...]) -> dict[str, str]:
    """A value may be empty, which is a blank answer."""
    named: dict[str, str] = {}
    for word in words:
        name, equals, value = options.split_assignment(word)
        if not (name and equals):
            raise InputError(
                f"Write each answer as NAME=VALUE, not {word!r}. One with a space needs quotes, "
                "as in 'w=[1] 0.25'."
            )
        if named.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {named[name]} and {value}. Keep one.")
    return named
