"""The `zipbayes` command. Each subcommand is one module with a `command`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from zipbayes.cli.process import command_settings
from zipbayes.display import printable
from zipbayes.errors import InputError

COMMANDS = (
    "compare",
    "em",
    "select",
    "simulate",
    "predict",
    "audit",
    "check",
    "grade",
    "assignments",
    "autograder",
)


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Imports only the subcommand that runs, and turns bad input into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"zipbayes.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        from zipbayes.cli.options import refuse_repeats

        name, command, words = super().resolve_command(ctx, args)
        if command:
            refuse_repeats(command, words)
        return name, command, words

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise _Refusal(printable(str(error))) from None
        except MemoryError:
            raise _Refusal("Out of memory. Use fewer rows, components or draws.") from None
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="zipbayes")
def zipbayes() -> None:
    """Fit a mixture model by EM and by PyMC, and learn whether and why the two disagree.

    \b
    Examples:
      zipbayes compare
      zipbayes compare counts.csv --model zip
      zipbayes check zip-em w=0.40 lambda=3.07
    """


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    with command_settings():
        zipbayes.main(words, prog_name="zipbayes", obj=words)
