import sys
from typing import Any

import click
import pandas as pd

from zipbayes.cli import options
from zipbayes.cli.output import notice, print_json
from zipbayes.display import FORMAT
from zipbayes.files import staged_file, write_csv
from zipbayes.model.named import named_model
from zipbayes.model.simulation import simulate


@click.command("simulate")
@click.argument("values", nargs=-1, metavar="NAME=VALUE…", callback=options.numbers)
@click.option("--model", "name", default="zip", show_default=True, help=options.MODEL_HELP)
@click.option("-n", "--n", "n", default=100, show_default=True, help="How many observations.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    default=["x"],
    metavar="NAME",
    help="Repeat it for multivariate data.",
)
@click.option("--trials", type=int, metavar="N", help="A binomial's number of trials.")
@click.option("--labels", metavar="COLUMN", help="Also write each row's component, by this name.")
@click.option("--out", metavar="FILE", help="A new CSV file.  [default: standard output]")
@options.together(options.components, options.spread(), options.fix, options.seed, options.as_json)
def command(
    values: dict[str, float],
    name: str,
    n: int,
    columns: tuple[str, ...],
    labels: str | None,
    out: str | None,
    seed: int,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write a sample from a model with the given values.

    \b
    Examples:
      zipbayes simulate --model zip w=0.3 lambda=4 -n 500 --out counts.csv
      zipbayes simulate --model gaussian --sd 1 'w[1]=0.3' 'mu[1]=3' 'mu[2]=5'
    """
    model = named_model(name, **settings)
    table = pd.DataFrame(simulate(model, values, n, seed=seed, columns=columns, labels=labels))
    if out:
        with staged_file(out) as staging:
            write_csv(table, staging)
        notice(f"Wrote {out}")
    if as_json:
        print_json({"format": FORMAT, "model": model.name, "n": n, "data": table.to_dict("list")})
    elif not out:
        write_csv(table, sys.stdout)
