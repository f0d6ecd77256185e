"""The files of a report, and the index of several reports."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from zipbayes import progress
from zipbayes.comparison.comparison import Comparison
from zipbayes.comparison.occupancy import occupancy_grid
from zipbayes.comparison.storage import saved_result
from zipbayes.display import listing
from zipbayes.files import write_csv
from zipbayes.report import classes
from zipbayes.report.checks import convergence_grid, predictive_grid
from zipbayes.report.description import equations, parameter_grid
from zipbayes.report.figures import SIGNATURE, Exhibit, exhibits
from zipbayes.report.latex import latex_table
from zipbayes.report.markup import render
from zipbayes.report.ratios import ratio_grids
from zipbayes.report.reproduction import provenance, python_recipe

Mapper = Callable[[Callable[[Exhibit], bytes], Sequence[Exhibit]], Iterable[bytes]]


@progress.stage("Writing the report")
def write_report(
    comparison: Comparison,
    folder: Path,
    *,
    title: str | None = None,
    introduction: str | None = None,
    command: str | None = None,
    mapper: Mapper = map,
) -> None:
    """Write the saved result, the report with its figures, and the tables to `folder`.

    `mapper` may draw the figures in another process.
    """
    problem = comparison.problem
    # Before the figures, so that a process which draws them need not fit it again.
    occupancy = occupancy_grid(comparison.occupancy) if comparison.subject == "density" else None
    figures = exhibits(comparison)
    drawn = mapper(partial(Exhibit.png, comparison=comparison), figures)
    saved_result.write(comparison, folder)
    predicted = classes.predicted_classes(comparison)
    if predicted is not None:
        write_csv(predicted, folder / classes.FILE)
    images = {figure.file: image for figure, image in zip(figures, drawn, strict=True)}
    for file, image in images.items():
        (folder / file).write_bytes(image)
    contents = {
        "result": comparison,
        "title": title
        or f"{listing(problem.data.columns, 4)}: {problem.model.name} by EM and by PyMC",
        "introduction": introduction,
        "figures": figures,
        "images": images,
        "findings": [(finding.code, finding.message) for finding in comparison.findings],
        "occupancy": occupancy,
        "checks": convergence_grid(comparison),
        "predictive": predictive_grid(comparison),
        "density": equations(problem),
        "meanings": parameter_grid(problem.layout),
        "ratios": ratio_grids(comparison),
        "classes": None if predicted is None else classes.class_grid(predicted),
        "command": command,
        "recipe": command or python_recipe(comparison),
        "provenance": provenance(comparison),
    }
    _write(folder / "report.html", render("report", "html", contents))
    _write(folder / "report.md", render("report", "md", contents))
    _write(folder / "table.tex", latex_table(comparison))
    write_csv(comparison.table.reset_index(), folder / "table.csv")
    for file, paired in (
        ("quantities.csv", comparison.quantities),
        ("effects.csv", comparison.effects),
    ):
        if paired.gaps:
            write_csv(paired.table.reset_index(), folder / file)


def write_index(studies: Iterable[tuple[str, str, Comparison]], folder: Path) -> None:
    """Write a README.md that links to each study, given as its folder's name, title and result."""
    _write(folder / "README.md", render("index", "md", {"studies": studies, "file": SIGNATURE}))


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
