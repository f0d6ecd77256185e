"""What a model is: its density as a formula, and a phrase for each parameter."""

from zipbayes.display import Grid
from zipbayes.families.links import IDENTITY
from zipbayes.model.layout import Block, Layout
from zipbayes.model.problem import Problem
from zipbayes.model.regression import Regression
from zipbayes.model.unknown import Unknown

_SUBSCRIPTS = str.maketrans("0123456789j", "₀₁₂₃₄₅₆₇₈₉ⱼ")
MOST_TERMS = 3  # of the mixture that are written out; more become a sum over j


def equations(problem: Problem) -> Grid:
    """The two sides of the mixture, of each family's density, and of each linear predictor."""
    layout = problem.layout
    if layout.n_components == 1:
        lines = [f"f(x) = {layout.blocks[0].family.formula}"]
    else:
        lines = [f"f(x) = {_mixture(layout)}"]
        lines += [_component(layout, b) for b in layout.blocks if b.span.start != layout.atom]
        if layout.atom is not None:
            lines.append("δ₀(x) = 1 at x = 0, and otherwise 0")
    lines += dict.fromkeys(_predictor(problem, each) for each in layout.regressions)
    columns = problem.data.columns
    lines.append(f"x = {columns[0]}" if len(columns) == 1 else f"x = ({', '.join(columns)})")
    return Grid(["Symbol", "Equals"], [line.split(" = ", 1) for line in lines], numeric=False)


def parameter_grid(layout: Layout) -> Grid:
    """One row for the parameters that differ only in their component, column or term."""
    rows: dict[tuple[str, str], None] = {}
    for index in layout.reported:
        entry = layout.unknowns[index]
        rows[_generic_name(layout, index), _phrase(layout, entry)] = None
    return Grid(["Parameter", "What it is"], list(rows), numeric=False)


def _sub(text: object) -> str:
    return str(text).translate(_SUBSCRIPTS)


def _mixture(layout: Layout) -> str:
    count = layout.n_components
    densities = ["δ₀(x)" if j == layout.atom else f"f{_sub(j + 1)}(x)" for j in range(count)]
    if count == 2 and layout.atom is not None:
        return f"w δ₀(x) + (1 − w) {densities[1 - layout.atom]}"
    if count == len(layout.blocks) == 2 and not layout.weight_model.regressions:
        return f"w {densities[0]} + (1 − w) {densities[1]}"
    terms = [f"w{_sub(j + 1)} {density}" for j, density in enumerate(densities)]
    return " + ".join(terms if count <= MOST_TERMS else [*terms[:2], "…", terms[-1]])


def _component(layout: Layout, block: Block) -> str:
    first, last = block.span.start + 1, block.span.stop
    if first == last:
        return f"f{_sub(first)}(x) = {block.family.formula}"
    return f"fⱼ(x) = {block.family.formula}, with the parameters of j = {first} to {last}"


def _predictor(problem: Problem, regression: Regression) -> str:
    layout, symbol = problem.layout, regression.parameter.symbol
    if regression in layout.weight_model.regressions.values():
        lone_zero = layout.n_components == 2 and layout.atom is not None
        baseline = 2 if layout.atom == 0 else 1
        odds = "w" + _sub((layout.atom or 0) + 1 if regression is layout.zero_regression else "j")
        left = "logit(w)" if lone_zero else f"log({odds} / w{_sub(baseline)})"
    else:
        symbol += "ⱼ" if regression.label else ""
        left = symbol if regression.link is IDENTITY else f"{regression.link.name}({symbol})"
    index = "j,term" if regression.label else "term"
    offset = " + offset" if regression.design(problem.sample).offset.any() else ""
    return f"{left} = Σ {regression.name}[{index}] × term{offset}"


def _generic_name(layout: Layout, index: int) -> str:
    entry = layout.unknowns[index]
    columns = entry.parameter.columns
    name, symbol = entry.parameter.name, entry.parameter.symbol
    if any(index in regression.indices for regression in layout.regressions):
        places, symbol = ["term"], name
    else:
        places = ["a" if column == columns[0] else "b" for column in columns]
    inner = ",".join(["j", *places] if entry.label else places)
    return name + (f"[{inner}]" if inner else "") + ("" if symbol == name else f" ({symbol})")


def _phrase(layout: Layout, entry: Unknown) -> str:
    phrase = entry.parameter.meaning
    fitted = [j for j in entry.components if j != layout.atom]
    if entry.label:
        phrase += ", for class j" if layout.classes else ", for component j"
    elif len(fitted) > 1:
        phrase += ", shared by the components"
    elif fitted and len(layout.blocks) - (layout.atom is not None) > 1:
        family = next(block.family for block in layout.blocks if fitted[0] in block.components)
        phrase += f", for the {family.name} component"
    return phrase[:1].upper() + phrase[1:]
