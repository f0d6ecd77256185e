"""The table of estimates, for a paper or a slide. It needs no package but booktabs."""

import re
from collections.abc import Sequence

from zipbayes.comparison.comparison import Comparison
from zipbayes.display import MISSING, Grid
from zipbayes.model.unknown import Unknown
from zipbayes.report.latex_text import latex_text

# In points, for \footnotesize in the article class, whose page is the narrowest in common use.
PAGE, DIGIT, GAP = 340, 4.3, 6
LEAST_NAME = 80  # a narrower column would break names into slivers
PAGE_LINES = 45
_WIDTHS = {"-": 1.6, "e": 4, "∞": 2, "%": 1.7} | dict.fromkeys(".,[] ", 0.6)  # in digits

Entry = tuple[str, int]  # LaTeX for one parameter, and the lines that it takes


def latex_table(comparison: Comparison) -> str:
    r"""Both engines' estimates as a `tabular` that fits the page.

    Where the figures are too wide for one line, each engine gets its own. A long table is cut
    into several, each a page long.

    Parameters
    ----------
    comparison : Result

    Returns
    -------
    str
        LaTeX that needs `\usepackage{booktabs}`.
    """
    grid, layout = comparison.parameters.grid(p_values=False), comparison.problem.layout
    unknowns = [layout.unknowns[layout.names.index(row[0])] for row in grid.rows]
    room = PAGE - sum(
        GAP + max(DIGIT * len(title), *map(_width, cells))
        for title, *cells in list(zip(grid.header, *grid.rows, strict=True))[1:]
    )
    if room >= min(LEAST_NAME, max(DIGIT * len(grid.header[0]), *map(_name_width, unknowns))):
        header, entries = grid.header, _side_by_side(grid, unknowns, room)
    else:
        header = [grid.header[0], "Estimate", "SE or SD", grid.header[3], grid.header[-1]]
        entries = _stacked(grid, unknowns)
    tables = [_tabular(header, page) for page in _pages(entries)]
    return "% Needs \\usepackage{booktabs}\n" + "\n".join(tables)


def _side_by_side(grid: Grid, unknowns: list[Unknown], room: float) -> list[Entry]:
    names = [_name(unknown, room) for unknown in unknowns]
    return [
        (_line([name, *map(_figure, row[1:])]), lines)
        for (name, lines), row in zip(names, grid.rows, strict=True)
    ]


def _stacked(grid: Grid, unknowns: list[Unknown]) -> list[Entry]:
    entries = []
    for unknown, row in zip(unknowns, grid.rows, strict=True):
        (name, lines), cells = _name(unknown, PAGE - 40), list(map(_figure, row[1:]))
        parts = [
            [rf"\multicolumn{{5}}{{@{{}}l}}{{{name}}}"],
            [r"\quad MLE", *cells[:3], ""],
            [r"\quad Posterior", *cells[3:]],
        ]
        entries.append(("\n".join(map(_line, parts)), lines + 2))
    return entries


def _pages(entries: list[Entry]) -> list[list[str]]:
    pages: list[list[str]] = []
    left = 0
    for text, lines in entries:
        if lines > left:
            pages.append([])
            left = PAGE_LINES
        pages[-1].append(text)
        left -= lines
    return pages


def _tabular(header: Sequence[str], body: list[str]) -> str:
    lines = [
        rf"\noindent{{\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}%",
        rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}@{{}}}}",
        r"\toprule",
        _line(list(map(latex_text, header))),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return "\n".join(lines) + "\n"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _name(unknown: Unknown, room: float) -> Entry:
    """Wrapped, if it is wider than `room`."""
    parameter, label = unknown.parameter, unknown.label
    index = f"_{{{label}}}" if label.isdecimal() else ""
    inner = ", ".join(filter(None, ["" if index else label, *parameter.columns]))
    inner = f"[{inner}]" if inner else ""
    lines = int(_name_width(unknown) // room) + 1
    pieces = re.findall(".{1,5}", inner, re.DOTALL) if lines > 1 else [inner]
    name = f"${parameter.latex}{index}$" + r"\allowbreak{}".join(map(latex_text, pieces))
    if lines > 1:
        name = rf"\parbox[t]{{{room:.0f}pt}}{{\raggedright {name}\strut}}"
    return name, lines


def _name_width(unknown: Unknown) -> float:
    """Generous, for capitals and for characters that are spelled out."""
    widths = (2.1 if c.isupper() or c in "mw@%&" else 1 if c.isascii() else 6 for c in unknown.name)
    return DIGIT * sum(widths)


def _width(cell: str) -> float:
    return DIGIT * sum(_WIDTHS.get(character, 1) for character in cell)


def _figure(cell: str) -> str:
    if cell == MISSING:
        return "--"
    cell = re.sub(r"e([-+]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", cell)
    return "$" + cell.replace("∞", r"\infty").replace(MISSING, r"\mbox{--}") + "$"
