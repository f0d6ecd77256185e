"""What either engine's fit can do with new data."""

from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from zipbayes import limits, progress
from zipbayes.arrays import Array, quietly
from zipbayes.data.dataset import Dataset, new_rows
from zipbayes.data.sample import LABELS, Sample
from zipbayes.display import Shown
from zipbayes.errors import InputError
from zipbayes.model.likelihood import batches, evaluate
from zipbayes.model.prediction import compute_expectations, row_means, tabulate_predictions
from zipbayes.model.problem import Problem
from zipbayes.model.simulation import simulate_rows
from zipbayes.model.validation import check_support

BLOCK_ROWS = 16384
MAX_PREDICTION_ROWS = 4096  # in one block
PREDICTION_CELLS = 1 << 19  # draws × rows in one block


class Fitted(Shown):
    """Methods take new rows in any form that fitting does, and default to the fitted rows.

    They answer with a row for each of those given, which is empty where a value is missing. A
    posterior's answers are averages over its draws.
    """

    problem: Problem
    level: float

    def representatives(self) -> Array:
        """(draws, unknowns): the values that answers are averaged over."""
        raise NotImplementedError

    def plausible(self) -> Array:
        """(draws, unknowns): values whose spread is the fit's uncertainty."""
        raise NotImplementedError

    def density(self, data: Any = None) -> pd.Series:
        """The density at each row; for counts and on a point mass, the probability.

        Parameters
        ----------
        data : optional
            New rows. Any known classes are not read.

        Returns
        -------
        pandas.Series

        Examples
        --------
        >>> import zipbayes as zb
        >>> zb.fit_em(zb.ZIP(), [0, 0, 4, 5]).density([0]).round(3).tolist()
        [0.5]
        """
        rows = self._rows(data)
        average = self._average(rows.rows.without(LABELS), lambda _, logs: np.exp(logs))
        return rows.align({"density": average})["density"]

    def memberships(self, data: Any = None) -> pd.DataFrame:
        """Each row's probability of coming from each component.

        Parameters
        ----------
        data : optional
            New rows. One whose class is known belongs to that class.

        Returns
        -------
        pandas.DataFrame
            A column for each component: `p[1]`, `p[2]`, …, or `p[class]` with known classes.

        Examples
        --------
        >>> import zipbayes as zb
        >>> zb.fit_em(zb.ZIP(), [0, 0, 4, 5]).memberships([3]).to_dict("records")
        [{'p[1]': 0.0, 'p[2]': 1.0}]
        """
        rows = self._rows(data)
        average = self._average(rows.rows, lambda memberships, _: memberships)
        names = [f"p[{label}]" for label in self.problem.layout.labels]
        return rows.align(dict(zip(names, average, strict=True)))

    def classify(self, data: Any = None) -> pd.Series:
        """Each row's most probable component.

        Parameters
        ----------
        data : optional
            New rows.

        Returns
        -------
        pandas.Series
            Components' numbers from 1, or the classes' names if some classes were known.

        Examples
        --------
        >>> import zipbayes as zb
        >>> zb.fit_em(zb.ZIP(), [0, 0, 4, 5]).classify().tolist()
        [1, 1, 2, 2]
        """
        return self.assignments(data)["class"]

    def assignments(self, data: Any = None) -> pd.DataFrame:
        """`memberships` and `classify` in one table, as `--memberships` writes it.

        Parameters
        ----------
        data : optional
            New rows.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> import zipbayes as zb
        >>> list(zb.fit_em(zb.ZIP(), [0, 0, 4, 5]).assignments())
        ['p[1]', 'p[2]', 'class']
        """
        layout, table = self.problem.layout, self.memberships(data)
        numbers = pd.array(np.arange(1, layout.n_components + 1), "Int64")
        names = pd.array(layout.labels, "string") if layout.classes else numbers
        best = pd.Series(names[table.to_numpy().argmax(1)], table.index)
        return table.assign(**{"class": best.mask(table.isna().any(axis=1).to_numpy()).array})

    def structural_zero(self, data: Any = None) -> pd.Series:
        """Each row's probability of being a structural zero, given its value.

        Parameters
        ----------
        data : optional
            New rows.

        Returns
        -------
        pandas.Series

        Examples
        --------
        >>> import zipbayes as zb
        >>> zb.fit_em(zb.ZIP(), [0, 0, 40, 50]).structural_zero([0, 3]).round(3).tolist()
        [1.0, 0.0]
        """
        atom = self.problem.layout.atom
        if atom is None:
            raise InputError("This model has no point mass at zero. Fit zip or zinb instead.")
        return self.memberships(data).iloc[:, atom].rename("structural_zero")

    def predict(self, data: Any = None) -> pd.DataFrame:
        """What a regression expects of each row, with intervals.

        Parameters
        ----------
        data : optional
            New rows of the covariates, with any offsets and trials.

        Returns
        -------
        pandas.DataFrame
            `mean`; `p_zero` where zero has a probability; and `p_structural` where a zero may also
            be a count. Each has a `_lower` and an `_upper` limit, which are empty where they rest
            on a coefficient that has no MLE, or on a single cluster. A mixture of regressions adds
            each component's `mean[j]` and `w[j]`.

        Examples
        --------
        >>> import zipbayes as zb
        >>> table = {"y": [1, 3, 4, 8], "site": ["a", "a", "b", "b"]}
        >>> fit = zb.fit_em(zb.named_model("poisson", formula="y ~ site"), table)
        >>> fit.predict({"site": ["b"]})["mean"].round(3).tolist()
        [6.0]
        """
        layout = self.problem.layout
        if not layout.conditional:
            raise InputError("predict needs a formula. Use density, memberships or classify.")
        rows = self._covariates(data)
        draws = self.representatives()
        tables = [
            tabulate_predictions(layout, block, draws, self._compute_prediction_limits(block))
            for block in progress.each("Predicting", self._split_rows(rows))
        ]
        return rows.align({name: np.concatenate([t[name] for t in tables]) for name in tables[0]})

    def predict_draws(self, data: Any = None) -> pd.DataFrame:
        """Draws of each row's mean response, from which any contrast of rows gets its interval.

        Parameters
        ----------
        data : optional
            New rows, as for `predict`.

        Returns
        -------
        pandas.DataFrame
            A row for each draw, and a column for each of the given rows. An MLE's draws are from
            the normal approximation to the means on their link scale, and are NaN for a row whose
            mean has no limits in `predict`.

        Examples
        --------
        >>> import zipbayes as zb
        >>> table = {"y": [1, 3, 4, 8], "site": ["a", "a", "b", "b"]}
        >>> fit = zb.fit_em(zb.named_model("poisson", formula="y ~ site"), table)
        >>> fit.predict_draws({"site": ["a", "b"]}).median().round(1).tolist()
        [2.0, 6.0]
        """
        layout, draws = self.problem.layout, self.plausible()
        if not layout.conditional:
            raise InputError("predict_draws needs a formula. Ask for the quantity 'mean' instead.")
        rows = self._covariates(data)
        if len(draws) * len(rows.index) > limits.STORED_DRAWS:
            raise InputError(
                f"{len(draws):,} draws for each of {len(rows.index):,} rows are past the limit of "
                f"{limits.STORED_DRAWS:,} values. Give fewer rows at a time."
            )
        means = np.full((len(draws), len(rows.index)), np.nan)
        means[:, rows.kept] = np.hstack([self._draw_means(b) for b in self._split_rows(rows)])
        return pd.DataFrame(means, columns=rows.index).rename_axis("draw")

    def simulate(self, n: Any = None, *, seed: int = 0) -> Any:
        """A new sample from the fit. A posterior uses one of its draws, chosen by the seed.

        Parameters
        ----------
        n : int or table, optional
            How many rows; by default as many as were fitted. A model that reads covariates or
            trials takes rows of them instead, and draws a row of a known class from that class.
        seed : int
            Makes the sample reproducible.

        Returns
        -------
        pandas.Series, or pandas.DataFrame for several columns

        Examples
        --------
        >>> import zipbayes as zb
        >>> len(zb.fit_em(zb.ZIP(), [0, 0, 4, 5]).simulate(10))
        10
        """
        layout, data = self.problem.layout, self.problem.data
        draws = self.representatives()
        theta = draws[np.random.default_rng(seed).integers(len(draws))]
        if not layout.conditional:
            return simulate_rows(layout, theta, data.columns, data.n if n is None else n, seed)
        if isinstance(n, Number):
            raise InputError(
                "This model reads covariates or trials. Give rows of them, not a count."
            )
        rows = self._covariates(n)
        values = simulate_rows(layout, theta, data.columns, rows.rows, seed)
        return values.set_axis(rows.index[rows.kept])

    def _split_rows(self, data: Dataset) -> list[Sample]:
        """The rows of `data` without their labels, in blocks of a size to predict at once."""
        row_count = np.clip(
            PREDICTION_CELLS // len(self.representatives()), 128, MAX_PREDICTION_ROWS
        )
        return list(data.rows.without(LABELS).blocks(int(row_count)))

    @quietly
    def _compute_prediction_limits(self, rows: Sample) -> dict[str, Array]:
        """Each prediction's limits, (2, rows)."""
        tails = [(1 - self.level) / 2, (1 + self.level) / 2]
        expectations = compute_expectations(self.problem.layout, self.plausible(), rows)
        return {name: np.quantile(values, tails, axis=0) for name, values in expectations.items()}

    def _draw_means(self, rows: Sample) -> Array:
        """(draws, rows), with as many draws as `plausible` has."""
        return row_means(self.problem.layout, self.plausible(), rows)

    def _covariates(self, data: Any) -> Dataset:
        fitted = self.problem.data
        return fitted if data is None else new_rows(data, fitted, response=False)

    def _rows(self, data: Any) -> Dataset:
        if data is None:
            return self.problem.data
        rows = new_rows(data, self.problem.data)
        check_support(self.problem.layout, rows)
        return rows

    def _average(self, rows: Sample, pick: Callable[[Array, Array], Array]) -> Array:
        """Over the draws, of what `pick` takes from the memberships and the log densities."""
        layout, draws = self.problem.layout, self.representatives()
        where: Any = slice(None)
        if layout.discrete and rows.is_column:  # counts repeat
            where, distinct = pd.factorize(rows.values)
            rows = Sample.at(distinct)
        parts = [
            sum(
                pick(*evaluate(layout, batch, block)).sum(0)
                for batch in batches(draws, layout.n_components * len(block))
            )
            for block in rows.blocks(BLOCK_ROWS)
        ]
        return np.concatenate(parts, -1)[..., where] / len(draws)
