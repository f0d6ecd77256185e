import sys
from typing import Any

import click
import pandas as pd

from zipbayes.api import load
from zipbayes.cli import options
from zipbayes.cli.output import notice, print_json, row_table
from zipbayes.data.dataset import Dataset
from zipbayes.data.formula.covariates import Numbers
from zipbayes.data.sample import LABELS, TRIALS
from zipbayes.display import FORMAT, counted, listing, plain
from zipbayes.errors import InputError
from zipbayes.files import read_observations, read_variables, write_csv


@click.command("predict")
@click.argument("folder")
@click.argument("file")
@click.option(
    "--engine", type=click.Choice(["posterior", "mle"]), default="posterior", show_default=True
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="Where the new file names it otherwise.",
)
@click.option(
    "--trials",
    metavar="N|COLUMN",
    callback=options.number_or_column,
    help="The new rows' trials.  [default: as fitted]",
)
@click.option("--labels", metavar="COLUMN", help="Classes that are known.  [default: none is]")
@click.option("--classify", is_flag=True, help="Of a regression: read the response, and classify.")
@click.option("--out", metavar="FILE", help="A CSV file.  [default: standard output]")
@options.together(options.dialect, options.as_json)
def command(
    folder: str, file: str, engine: str, classify: bool, out: str | None, as_json: bool, **rest: Any
) -> None:
    """Apply the fit that compare saved in FOLDER to the rows of FILE.

    A mixture gives each row's density, class and memberships. A regression gives the mean, with
    its interval, and P(0) and P(structural zero) where the model has them.

    \b
    Example:
      zipbayes predict reports/old-faithful data/faithful.csv
    """
    with row_table(out, file) as write:
        fit = getattr(load(folder), engine)
        classify = classify or not fit.problem.data.encoding
        rows = _read_like(fit.problem.data, file, classify, **rest)
        if classify:
            classes = fit.assignments(rows)
            table = pd.concat([fit.density(rows), classes.pop("class"), classes], axis=1)
        else:
            table = fit.predict(rows)
        write(lambda: table)
    missing = int(table.iloc[:, 0].isna().sum())
    notice(f"{file}: {counted(len(table) - missing, 'row')} used, {missing:,} left empty.")
    if as_json:
        cells = table.astype(object).where(table.notna(), None)
        print_json({"format": FORMAT, "rows": plain(cells.reset_index().to_dict("records"))})
    elif not out:
        write_csv(table.reset_index(), sys.stdout)


def _read_like(
    fitted: Dataset,
    file: str,
    response: bool,
    columns: tuple[str, ...],
    trials: int | str | None,
    labels: str | None,
    **dialect: Any,
) -> pd.DataFrame:
    """The file's rows, with the names and the types of the fitted columns."""
    extras = fitted.extras.columns
    for extra, given in ((TRIALS, trials), (LABELS, labels)):
        if given is not None and extra not in extras:
            raise InputError(f"The saved fit has no column of {extra}. Leave --{extra} out.")
    trials = extras.get(TRIALS) if trials is None else trials
    numbers, text = [trials] if isinstance(trials, str) else [], [labels] if labels else []
    if fitted.encoding:
        if columns:
            raise InputError("A formula names its own columns. Leave --column out.")
        formula, kinds = fitted.encoding.formula, fitted.encoding.columns
        names = formula.variables if response else formula.covariates
        worded = [name for name in names if not isinstance(kinds[name], Numbers)]
        rows = read_variables(
            file,
            [*names, *numbers, *text],
            numbers={*formula.response_columns, *numbers}.difference(worded),
            text=[*worded, *text],
            unlabelled=set(names).difference(worded),
            **dialect,
        )
    else:
        rows = read_observations(
            file, columns or fitted.columns, numbers=numbers, text=text, **dialect
        )
        if rows.shape[1] != len(fitted.columns) + len(numbers) + len(text):
            raise InputError(
                f"The fit has {listing(map(repr, fitted.columns))}. Name a column for each."
            )
        rows.columns = pd.Index([*fitted.columns, *numbers, *text])
    if trials is not None:
        rows[extras[TRIALS]] = rows.pop(trials) if isinstance(trials, str) else trials
    if labels:
        rows[extras[LABELS]] = rows.pop(labels)
    return rows
