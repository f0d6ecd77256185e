from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from zipbayes.auditing import Audit, audit
from zipbayes.cli import options
from zipbayes.cli.job import Job
from zipbayes.cli.output import notice, show
from zipbayes.errors import InputError
from zipbayes.files import staged_file

SIGNATURE = "zipbayes audit"

draw_options = options.together(
    click.option(
        "--map",
        "mapping",
        multiple=True,
        metavar="NAME=COLUMN",
        callback=options.pairs,
        help="The column of draws that holds a parameter, as in 'sigma^2=v' or '1-w=psi'.",
    ),
    click.option("--plot", metavar="FILE", help="Draw the draws over the posterior, as a PNG."),
)


@click.command("audit")
@click.argument("draws", nargs=-1, required=True)
@click.option("--data", "file", required=True, metavar="FILE", help="The data that were fitted.")
@options.together(options.data, options.model)
@click.option(
    "--prior",
    "priors",
    multiple=True,
    metavar="NAME=Dist(…)",
    callback=options.pairs,
    help="Your sampler's, as in 'lambda=Gamma(alpha=2, beta=1)'.",
)
@options.together(draw_options, options.seed, options.as_json)
@click.pass_context
def command(
    ctx: click.Context,
    draws: tuple[str, ...],
    file: str,
    plot: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Say whether draws are from the right posterior, and if not, why.

    DRAWS are tables, CmdStan's CSV files, a CODA index or ArviZ's netCDF. The exit status is 1
    unless they are right.

    \b
    Examples:
      zipbayes audit draws.csv --data counts.csv --prior 'lambda=Exponential(1)'
      zipbayes audit output_*.csv --data x.csv --model gaussian -k 2 --plot audit.png
    """
    with figure_file(plot) as draw:
        job = Job.take(file, rest)
        model = job.model(rest.pop("name"), rest.pop("k"))
        result = audit(draws, model, job.frame, freq=job.freq, **rest)
        draw(result)
    show(result, as_json)
    ctx.exit(0 if result.correct else 1)


@contextmanager
def figure_file(path: str | None) -> Iterator[Callable[[Audit], Any]]:
    """Claim `path` before the work. Yields a function that draws an audit there."""
    if path is None:
        yield lambda result: None
        return
    if not path.lower().endswith(".png"):
        raise InputError(f"The figure is a PNG file, so {path} must end in .png.")
    with staged_file(path, ours=lambda _: _is_our_figure(path)) as staging:
        yield lambda result: result.plot().savefig(staging, metadata={"Software": SIGNATURE})
    notice(f"Wrote {path}")


def _is_our_figure(path: str) -> bool:
    """A PNG file's notes come right after its header."""
    with Path(path).open("rb") as file:
        return SIGNATURE.encode() in file.read(256)
