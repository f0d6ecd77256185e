"""Which column of a table of draws holds which parameter."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pandas as pd

from zipbayes.arrays import Array, quietly
from zipbayes.auditing.draws.headings import (
    COMPLEMENT,
    FORMS,
    ITSELF,
    PRECISION,
    RECIPROCAL,
    SQUARE,
    Heading,
    parse,
)
from zipbayes.display import counted, listing
from zipbayes.errors import InputError, unknown
from zipbayes.files.names import canonical
from zipbayes.model.layout import Layout
from zipbayes.model.lookup import find_parameter_index

_ANONYMOUS = re.compile(r"(V|X|var|\.\.\.)?\d*")  # as R, coda and pandas number columns
_DOUBTFUL = "tau"  # a precision in BUGS and JAGS, and an sd in many courses
_WEIGHT_NAMES = ("pi", "π", "p", "weight", "weights", "prob", "probs", "mix", "theta", "θ")


@dataclass(frozen=True)
class Column:
    position: int
    form: str = ITSELF

    @quietly
    def values(self, table: pd.DataFrame) -> Array:
        cells = pd.to_numeric(table.iloc[:, self.position], errors="coerce")
        return FORMS[self.form](cells.to_numpy(float, na_value=np.nan))


class Matcher:
    """`mapping` is from a parameter, or a form of it, to a column. `aliases` are by parameter."""

    def __init__(
        self,
        layout: Layout,
        table: pd.DataFrame,
        mapping: Mapping[str, str | int],
        aliases: Mapping[str, str],
    ) -> None:
        self.layout, self.table, self.aliases = layout, table, aliases
        self.labels = [str(label) for label in table.columns]
        self.groups: dict[str, list[int]] = {}  # every index of each name that has a free one
        for index, entry in enumerate(layout.unknowns):
            self.groups.setdefault(entry.parameter.name, []).append(index)
        self.groups = {n: group for n, group in self.groups.items() if not layout.held[group].all()}
        self.headings = {at: parse(label, self.labels) for at, label in enumerate(self.labels)}
        self.mapped: dict[int, Column] = {}
        for name, column in mapping.items():
            self._map(name, str(column))

    def columns(self) -> dict[int, Column]:
        """By index. One weight may be missing."""
        anonymous = [at for at in self.headings if _ANONYMOUS.fullmatch(self.labels[at])]
        named = {at for name in self.groups for each in self._candidates(name) for at in each}
        if anonymous and named <= set(anonymous) and not self.mapped:  # var1 may be either
            return self._by_range(anonymous)
        found = dict(self.mapped)
        for name, group in self.groups.items():
            if not self._covers(group, found):
                found = self._of(name, group) | found
            if not self._covers(group, found):
                raise self._missing(name, [i for i in group if i not in found])
        return found

    def _covers(self, group: list[int], found: Mapping[int, Column]) -> bool:
        missing = [index for index in group if index not in found and not self.layout.held[index]]
        return len(missing) <= (group[0] in self.layout.weight_indices)

    def _map(self, name: str, column: str) -> None:
        if not self._locate(column) and self._locate(name):  # written the other way round
            name, column = column, name
        if not (positions := self._locate(column)):
            raise unknown("column of draws", column, filter(None, self.labels))
        said, names = parse(name), self.layout.names
        exact = [i for i in self.layout.estimated if canonical(names[i]) == canonical(name)]
        group = next((g for n, g in self.groups.items() if canonical(n) == said.stem), None)
        if exact and said.form == ITSELF and len(positions) == 1:
            self.mapped[exact[0]] = Column(positions[0])
        elif group is None:
            raise unknown("parameter", name, [names[index] for index in self.layout.estimated])
        elif said.numbers:
            indexed_name = f"{said.stem}[{','.join(map(str, said.numbers))}]"
            index = find_parameter_index(self.layout, indexed_name)
            self.mapped[index] = Column(positions[0], said.form)
        else:
            headings = {at: replace(self.headings[at], form=said.form) for at in positions}
            self.mapped |= self._in_order(group, headings)
        self.headings = {at: h for at, h in self.headings.items() if at not in positions}

    def _locate(self, column: str) -> list[int]:
        """By its heading, by the name that several headings share, or by its position from 1."""
        if column in self.labels:
            return [self.labels.index(column)]
        if column.isdecimal():
            return [int(column) - 1] if 0 < int(column) <= len(self.labels) else []
        said = parse(column)
        return [
            at
            for at, h in self.headings.items()
            if (h.stem, h.form) == (said.stem, said.form) and said.numbers in ((), h.numbers)
        ]

    def _of(self, name: str, group: list[int]) -> dict[int, Column]:
        by_label = {canonical(self.labels[at]): at for at in self.headings}
        wanted = {i: canonical(self.layout.names[i]) for i in group if i in self.layout.estimated}
        candidates = self._candidates(name)
        # Coefficients and entries have names of their own, which may come in any order.
        worded = (
            any(self.layout.unknowns[i].parameter.columns for i in wanted) or self.layout.classes
        )
        if worded and set(wanted.values()) <= set(by_label):
            return {index: Column(by_label[label]) for index, label in wanted.items()}
        if len(candidates) > 1:
            firsts = [self.labels[min(headings)] for headings in candidates]
            raise InputError(
                f"The draws of {name} could be in {' or in '.join(firsts)}. Say which, as in "
                f"--map {name}={firsts[0]}."
            )
        return self._in_order(group, candidates[0]) if candidates else {}

    def _candidates(self, name: str) -> list[dict[int, Heading]]:
        """The sets of columns that have the parameter's own name, or else another name for it."""
        own = {canonical(name), *(canonical(a) for a, of in self.aliases.items() if of == name)}
        for form in FORMS:
            for stem in sorted(own, key=lambda stem: stem != canonical(name)):
                if found := self._with(stem, form):
                    return [found]
        taken, others = set(map(canonical, self.groups)), []
        for stem, form in self._synonyms(name):
            for said in (ITSELF, SQUARE) if form == ITSELF else (ITSELF,):
                if stem not in taken and (found := self._with(stem, said)):
                    others.append(
                        {at: replace(h, form=form.format(said)) for at, h in found.items()}
                    )
        possible = [each for each in others if self._in_range(name, each)]
        return [each for each in possible if min(each.values(), key=str).form == ITSELF] or possible

    def _with(self, stem: str, form: str) -> dict[int, Heading]:
        return {at: h for at, h in self.headings.items() if (h.stem, h.form) == (stem, form)}

    def _synonyms(self, name: str) -> Iterator[tuple[str, str]]:
        index = self.groups[name][0]
        parameter = self.layout.unknowns[index].parameter
        if index in self.layout.weight_indices:
            yield from ((stem, ITSELF) for stem in (*_WEIGHT_NAMES, "lambda"))
            if self.layout.atom is not None:  # PyMC's is the weight of the counts
                yield from (("psi", COMPLEMENT), ("ψ", COMPLEMENT))
        elif parameter.power == 1:
            yield from ((stem, ITSELF) for stem in ("sd", "sds", "sig", "sigmas", "std", "s"))
            yield from ((stem, SQUARE) for stem in ("var", "variance", "variances"))
            yield from ((stem, PRECISION) for stem in ("prec", "precision"))
        elif parameter.power == -1:
            yield from (("rate", ITSELF), ("scale", RECIPROCAL))
        elif parameter.spread:
            yield "sigma", ITSELF
        elif any(index in block.slots[:, :1] for block in self.layout.blocks):
            yield from ((stem, ITSELF) for stem in ("mu", "mean", "means", "rate", f"{name}s"))

    def _in_range(self, name: str, headings: Mapping[int, Heading]) -> bool:
        low, high = self.layout.bounds[:, self.groups[name]]
        values = np.array([Column(at, h.form).values(self.table) for at, h in headings.items()])
        return not ((values < low.min()) | (values > high.max())).any()

    def _in_order(self, group: list[int], headings: Mapping[int, Heading]) -> dict[int, Column]:
        """Only the order of the columns' numbers counts, so they may start from 0 or from 1."""
        layout, ranked = self.layout, sorted(headings, key=lambda at: headings[at].numbers)
        labels = [self.labels[at] for at in ranked]
        if len(set(labels)) < len(labels):
            raise InputError(f"Several columns are named {labels[0]}. Number them, or use --map.")
        if any(layout.unknowns[index].parameter.is_covariance for index in group):
            upper = [at for at in ranked if _in_upper_triangle(headings[at].numbers)]
            ranked = upper if len(upper) == len(group) else ranked
        free = [index for index in group if not layout.held[index]]
        choices = [group, free]
        if group[0] in layout.weight_indices:
            choices.append(free[1:] if headings[ranked[0]].numbers == (2,) else free[:-1])
        for indices in choices:
            if len(indices) == len(ranked):
                columns = [Column(at, headings[at].form) for at in ranked]
                return dict(zip(indices, columns, strict=True))
        raise InputError(
            f"The draws have {counted(len(ranked), 'column')} ({listing(labels)}) where the model "
            f"has {listing(layout.names[i] for i in free if i in layout.reported)}. Check the "
            "model and its options, or say which column is which with --map."
        )

    def _by_range(self, positions: list[int]) -> dict[int, Column]:
        """Columns without names, if their values allow only one order of the parameters."""
        layout, possible = self.layout, []
        columns = [Column(at) for at in positions if not counts_draws(self.table.iloc[:, at])]
        values = np.array([column.values(self.table) for column in columns])
        implied: list[int] = (
            layout.free_weights[-1:].tolist() if len(columns) == layout.n_params else []
        )
        for groups in permutations(self.groups.values()):
            order = [i for group in groups for i in group if not (layout.held[i] or i in implied)]
            if len(order) == len(columns):
                low, high = layout.bounds[:, order, None]
                if not ((values < low) | (values > high)).any():
                    possible.append(dict(zip(order, columns, strict=True)))
        if len(possible) == 1:
            return possible[0]
        names = [layout.names[index] for index in layout.estimated]
        first = (columns or [Column(0)])[0].position
        raise InputError(
            f"The columns of the draws do not say which is which of {listing(names)}. Name them, "
            f"or add an option such as --map '{names[0]}={self.labels[first] or first + 1}' for "
            "each. For a CODA chain, name its index file."
        )

    def _missing(self, name: str, indices: list[int]) -> InputError:
        stems = {heading.stem for heading in self.headings.values()}
        if _DOUBTFUL in stems and self.layout.unknowns[indices[0]].parameter.power == 1:
            tau, *more = (self.labels[at] for at, h in self.headings.items() if h.stem == _DOUBTFUL)
            tau = re.sub(r"(\[.*|[._]?\d\.?)$", "", tau) if more else tau
            return InputError(
                f"{tau} could be an sd, a variance or a precision. Add --map {name}={tau}, "
                f"--map '{name}^2={tau}' or --map '1/{name}^2={tau}'."
            )
        missing = listing(dict.fromkeys(self.layout.names[index] for index in indices))
        return InputError(
            f"No column of the draws is named for {missing}; they are "
            f"{listing(filter(None, self.labels), 12)}. Add --map {name}=COLUMN."
        )


def counts_draws(column: pd.Series) -> bool:
    """Whether it numbers the draws, perhaps afresh for each chain."""
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return len(values) > 1 and bool((values % 1 == 0).all() and (np.diff(values) > 0).mean() > 0.9)


def _in_upper_triangle(numbers: tuple[int, ...]) -> bool:
    return len(numbers) > 1 and numbers[-2] <= numbers[-1]
