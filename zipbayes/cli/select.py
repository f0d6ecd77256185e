import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import click

from zipbayes import limits
from zipbayes.api import select
from zipbayes.cli import options
from zipbayes.cli.job import Job
from zipbayes.cli.output import notice, show
from zipbayes.comparison.selection.fitting import REPLICATES
from zipbayes.data.formula import Formula
from zipbayes.errors import InputError, whole_number
from zipbayes.files import staged_folder, write_csv
from zipbayes.model.mixture import Mixture
from zipbayes.model.named import named_model

FILES = ("selection.png", "selection.csv")
COUNT_MODELS = ("poisson", "negbin", "zip", "zinb")
# Without covariates a hurdle is a ZIP by another name, unless zeros are too few.
COUNT_REGRESSIONS = (*COUNT_MODELS, "hurdle", "hurdle-negbin")
DEFAULT_KS = range(1, 7)


def _ks(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[int]:
    ks: list[int] = []
    for part in (part for text in texts for part in text.split(",")):
        ends = [int(end) for end in re.findall(r"\d{1,9}", part)]
        if not re.fullmatch(r"\s*\d{1,9}(\s*-\s*\d{1,9})?\s*", part) or ends[0] > ends[-1]:
            raise InputError(
                f"-k takes a number, a range such as 1-8, or a list such as 2,4; not {part!r}."
            )
        last = whole_number("The number of components", ends[-1], 1, limits.COMPONENTS)
        ks += range(ends[0], last + 1)
    return list(dict.fromkeys(ks))


@click.command("select")
@click.argument("file")
@options.together(options.columns, options.formula(multiple=True), options.dialect)
@click.option("--model", "names", multiple=True, help=f"{options.MODEL_HELP} Repeat it.")
@click.option(
    "-k", "ks", multiple=True, metavar="1-8", callback=_ks, help="Numbers of components to try."
)
@options.together(options.spread(multiple=True), options.trials, options.labels, options.fix)
@click.option("--test", is_flag=True, help="Test each model against the one before, if nested.")
@click.option("--replicates", default=REPLICATES, show_default=True, help="Of a bootstrap test.")
@click.option("--loo", is_flag=True, help="Also sample each model, and rank by PSIS-LOO.")
@click.option("--out", type=Path, metavar="DIR", help="Write the table and a plot there.")
@options.together(options.sampling, options.seed, options.as_json)
def command(
    file: str, names: tuple[str, ...], ks: list[int], out: Path | None, as_json: bool, **rest: Any
) -> None:
    """Rank models by AIC, BIC and ICL.

    Every --model is tried with every --sd, --covariance, --formula and -k that applies to it.
    With no --model, counts get the count models, and other data get Gaussian mixtures of 1 to 6
    components.

    \b
    Examples:
      zipbayes select data/galaxies.csv --model gaussian --sd shared -k 1-7
      zipbayes select counts.csv --model poisson --model zip --model zinb --loo
      zipbayes select counts.csv --model zip --formula 'y ~ x' --formula 'y ~ x + z' --test
    """
    formulas = rest["formula"]
    varied = {"sd": rest["sd"], "covariance": rest["covariance"], "formula": formulas or [None]}
    rest |= {key: values[0] for key, values in varied.items()}
    job = Job.take(file, rest, formulas)
    if not names:
        names, ks = _defaults(job, ks)
    models = _distinct(_candidates(job, names, varied, ks))
    with ExitStack() as stack:
        staging = out and stack.enter_context(staged_folder(out, protect=[file], expect=FILES))
        selection = select(models, job.frame, freq=job.freq, **rest)
        if staging:
            selection.plot().savefig(staging / FILES[0], dpi=150)
            table = selection.table
            write_csv(table.assign(findings=table.findings.str.join(" ")), staging / FILES[1])
    show(selection, as_json)
    if out:
        notice(f"Plot: {out / FILES[0]}")


def _defaults(job: Job, ks: list[int]) -> tuple[tuple[str, ...], list[int]]:
    name, _ = job.default_name()
    if name == "zip":
        return COUNT_REGRESSIONS if job.formula else COUNT_MODELS, ks
    return (name,), ks if ks or job.settings["labels"] else list(DEFAULT_KS)


def _candidates(
    job: Job, names: Sequence[str], varied: dict[str, Any], ks: list[int]
) -> Iterator[Mixture]:
    """Among several models, each takes the options that apply to it."""
    taken = {name: _options_of(name) for name in names}
    for name, *values in product(names, *varied.values()):
        settings = job.settings | dict(zip(varied, values, strict=True))
        # An option that no model takes is passed on, to be refused by name.
        unused = set().union(*taken.values()) - taken[name]
        model = named_model(name, **{key: settings[key] for key in settings.keys() - unused})
        one_family = len({family for family in model.components if family.parameters}) == 1
        for each in [model.repeated(k) for k in ks] if ks and one_family else [model]:
            has_weights = len(each.components) > 1 or each.labels
            if each.formula and not has_weights:
                each = replace(each, formula=Formula(each.formula).without_weight_part)
            yield each


def _options_of(name: str) -> set[str]:
    """Which of the options that only some families have this model takes."""

    def takes(**settings: Any) -> bool:
        try:
            named_model(name, **settings)
        except InputError:
            return False
        return True

    trials = {"trials": 1} if takes(trials=1) else {}
    others = {"sd": "shared", "covariance": "diag"}
    return {*trials, *(key for key, value in others.items() if takes(**trials, **{key: value}))}


def _distinct(models: Iterator[Mixture]) -> list[Mixture]:
    return list({model.describe(): model for model in models}.values())
