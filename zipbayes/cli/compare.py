import re
import shlex
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from zipbayes.api import compare
from zipbayes.bayes.fit import SAMPLERS
from zipbayes.cli import options
from zipbayes.cli.job import Job
from zipbayes.cli.output import notice, print_json, row_table, show
from zipbayes.cli.process import ensure_caches
from zipbayes.cli.workers import shared_map
from zipbayes.comparison.storage.saved_result import POSTERIOR, RESULTS
from zipbayes.display import FORMAT
from zipbayes.errors import InputError
from zipbayes.files import staged_folder
from zipbayes.model.mixture import Mixture
from zipbayes.studies import STUDIES

REPORTS = Path("reports")
FILES = (RESULTS, POSTERIOR, "report.html", "report.md")
FIGURE_MODULES = ("zipbayes.api", "zipbayes.report", "scipy.stats", "arviz_stats.base")
STUDY_OPTIONS = ("draws", "chains", "seed", "level", "sampler")


@click.command("compare")
@click.argument("file", required=False)
@options.together(options.data, options.model, options.em, options.sampling)
@click.option(
    "--prior",
    "priors",
    multiple=True,
    metavar="NAME=Dist(…)",
    callback=options.pairs,
    help="As in 'lambda=Gamma(alpha=2, beta=1)'.",
)
@click.option(
    "--sampler",
    type=click.Choice(SAMPLERS),
    default="auto",
    show_default=True,
    help="auto is NUTS, or Gibbs where NUTS fails or would be slow.",
)
@click.option(
    "--out", type=Path, metavar="DIR", help="The report's folder.  [default: under reports/]"
)
@options.as_json
@click.pass_context
def command(
    ctx: click.Context, file: str | None, out: Path | None, as_json: bool, **rest: Any
) -> None:
    """Fit by EM and by PyMC, compare the two, and write a report.

    With no FILE, run the bundled studies.

    \b
    Examples:
      zipbayes compare
      zipbayes compare data/galaxies.csv --model gaussian -k 3
      zipbayes compare counts.csv --prior 'lambda=Exponential(lam=1)'
    """
    typed = shlex.join(["zipbayes", *_without_output(ctx.obj or [])])
    ensure_caches()
    if file is None:
        for option in ctx.command.params:
            given = ctx.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
            if given and option.name in rest and option.name not in STUDY_OPTIONS:
                raise InputError(f"{option.opts[0]} needs a data file: zipbayes compare FILE …")
        _run_studies(out or REPORTS, typed, as_json, {key: rest[key] for key in STUDY_OPTIONS})
        return
    job = Job.take(file, rest)
    model = job.model(rest.pop("name"), rest.pop("k"))
    folder = out or REPORTS / _folder_name(file, job, model)
    with (
        staged_folder(folder, protect=[file], expect=FILES) as staging,
        row_table(rest.pop("memberships"), file) as write,
        shared_map(*FIGURE_MODULES) as mapper,
    ):
        result = compare(model, job.frame, freq=job.freq, **rest)
        result.write(staging, command=typed, mapper=mapper)
        write(result.mle.assignments)
    show(result, as_json)
    notice(f"Report: {folder / 'report.html'}")


def _run_studies(root: Path, typed: str, as_json: bool, overrides: dict[str, Any]) -> None:
    from zipbayes.report import write_index

    results = {}
    with staged_folder(root, expect=["README.md"]) as index, shared_map(*FIGURE_MODULES) as mapper:
        for study in STUDIES:
            with staged_folder(root / study.name, expect=FILES) as staging:
                result = results[study.name] = study.run(**overrides)
                result.write(
                    staging,
                    title=study.title,
                    introduction=study.introduction,
                    command=typed,
                    mapper=mapper,
                )
            if not as_json:
                click.echo(f"{study.title}\n{'═' * len(study.title)}\n\n{result}\n")
            notice(f"Report: {root / study.name / 'report.html'}")
        write_index([(study.name, study.title, results[study.name]) for study in STUDIES], index)
    if as_json:
        print_json(
            {"format": FORMAT, "studies": {name: r.to_dict() for name, r in results.items()}}
        )


def _without_output(words: list[str]) -> list[str]:
    """Where and how a result is written is no part of what reproduces it."""
    kept = [word for word, before in zip(words, ["", *words], strict=False) if before != "--out"]
    return [word for word in kept if word.partition("=")[0] not in ("--out", "--json")]


def _folder_name(file: str, job: Job, model: Mixture) -> str:
    columns = job.columns[:3]
    stem = "stdin" if file == "-" else Path(file.removesuffix(".gz")).stem
    parts = [stem, *columns, model.name]
    if model.k > 1:
        parts.append(f"k{model.k}")
    if job.formula:
        parts.append("regression")
    return "-".join(filter(None, (re.sub(r"\W+", "-", part)[:30].strip("-") for part in parts)))
