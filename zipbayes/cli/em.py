from typing import Any

import click

from zipbayes.cli import options
from zipbayes.cli.job import Job
from zipbayes.cli.output import row_table, show
from zipbayes.em.fit import fit_em


@click.command("em")
@click.argument("file")
@options.together(options.data, options.model, options.em, options.as_json)
def command(
    file: str, name: str | None, k: int | None, memberships: str | None, as_json: bool, **rest: Any
) -> None:
    """Fit by maximum likelihood alone. FILE may be - for standard input.

    \b
    Examples:
      zipbayes em data/nests.csv --column eggs --freq nests
      zipbayes em data/two_normals.csv --sd 1 --start 'w[1]=0.3' --steps 1
    """
    with row_table(memberships, file) as write:
        job = Job.take(file, rest)
        mle = fit_em(job.model(name, k), job.frame, freq=job.freq, **rest)
        write(mle.assignments)
    show(mle, as_json)
