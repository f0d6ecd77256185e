"""A maximum-likelihood fit."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.display import Grid, counted, decimals, plain
from zipbayes.em.newton import pinned
from zipbayes.em.starts import textbook_start
from zipbayes.em.textbook import Rule, Step, run
from zipbayes.em.uncertainty.covariance import uncertainty_at
from zipbayes.em.uncertainty.delta import add_p_value, delta_estimates, with_whole_weights
from zipbayes.em.uncertainty.edges import find_bounding_points
from zipbayes.em.uncertainty.estimate import Estimate, effect_note, estimate_grid, estimate_table
from zipbayes.em.uncertainty.leverage import ClusterLeverage, compute_cluster_leverage
from zipbayes.em.uncertainty.prediction import LinearizedPredictions, profile_zero_weight
from zipbayes.em.uncertainty.profile import Profile
from zipbayes.findings import Finding
from zipbayes.model.fitted import Fitted
from zipbayes.model.likelihood import evaluate
from zipbayes.model.lookup import find_parameter_index
from zipbayes.model.problem import Problem
from zipbayes.quantities import Definitions, Effects, requested
from zipbayes.quantities.moments import Moments

RUNAWAY_SD = 30  # of a standardized coefficient on a log or logit scale: no information at all


@dataclass(frozen=True)
class Rival:
    loglik: float
    starts: int
    parameters: dict[str, float]


@dataclass(frozen=True)
class ZeroInflation:
    """The likelihood-ratio test of w = 0, against an equal mix of 0 and χ² with 1 df."""

    statistic: float
    p_value: float


@dataclass(frozen=True, repr=False, eq=False)
class MLE(Fitted):
    """A maximum-likelihood fit, as `fit_em` gives it.

    Attributes
    ----------
    parameters, quantities, effects : dict of str to Estimate
        Each has `estimate`, `se`, `lower` and `upper`; a coefficient or an effect, a `p_value`.
        `effects` are a regression's average marginal effects, worked out on first use.
    values : dict of str to float
        The parameters' estimates.
    table, quantity_table, effect_table : DataFrame
        The same figures, a row for each name.
    covariance : DataFrame
        Of the free parameters' estimates; NaN for one that has no standard error.
    loglik, aic, bic, icl : float
    converged : bool
    findings : list of Finding
        Whatever bears on the answer.

    Examples
    --------
    >>> import zipbayes as zb
    >>> table = {"y": [1, 3, 4, 8], "site": ["a", "a", "b", "b"]}
    >>> mle = zb.fit_em(zb.named_model("poisson", formula="y ~ site"), table)
    >>> round(mle.effects["site[b]"].estimate, 3)
    4.0
    """

    problem: Problem
    theta: Array  # a value for each unknown
    covariance_factor: Array  # of the covariance of theta
    loglik: float
    converged: bool
    level: float
    parameters: dict[str, Estimate]
    starts: int
    reached: int  # how many of the starts led here
    rivals: list[Rival]
    zero_inflation: ZeroInflation | None
    findings: list[Finding]
    start: dict[str, float] = field(default_factory=dict)  # as the user gave it
    trace: list[Step] = field(default_factory=list)  # of textbook EM
    quantities: dict[str, Estimate] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)  # of the quantities

    def __post_init__(self) -> None:
        layout = self.problem.layout
        for name in compress(layout.names, layout.is_coefficient):
            # A profile, a bootstrap or a saved result brings its own p-value.
            if math.isnan(self.parameters[name].p_value):
                self.parameters[name] = self.parameters[name].tested()

    @property
    def values(self) -> dict[str, float]:
        return {name: row.estimate for name, row in self.parameters.items()}

    @property
    def n_params(self) -> int:
        return self.problem.layout.n_params

    @property
    def aic(self) -> float:
        return -2 * self.loglik + 2 * self.n_params

    @property
    def bic(self) -> float:
        return -2 * self.loglik + self.n_params * math.log(self.problem.data.n)

    @cached_property
    def icl(self) -> float:
        """BIC plus twice the entropy of the memberships."""
        entropy = sum(
            entr(evaluate(self.problem.layout, self.theta, rows)[0]).sum(0) @ rows.frequencies
            for rows in self.problem.sample.blocks(16384)
        )
        return self.bic + 2 * float(entropy)

    @property
    def table(self) -> pd.DataFrame:
        return estimate_table("parameter", self.parameters)

    @property
    def covariance(self) -> pd.DataFrame:
        layout = self.problem.layout
        names = [layout.names[index] for index in layout.estimated]
        factor = self.covariance_factor[layout.estimated, self.flat_axes.shape[1] :]
        factor[[math.isnan(self.parameters[name].se) for name in names]] = np.nan
        return pd.DataFrame(factor @ factor.T, names, names)

    @cached_property
    def flat_axes(self) -> Array:
        """(unknowns, axes) along which the likelihood is flat. The factor has them first."""
        layout, sample = self.problem.layout, self.problem.sample
        held = layout.held | pinned(layout, self.theta)
        if all(self.parameters[layout.names[i]].se > 0 for i in layout.reported if not held[i]):
            return np.empty((len(layout), 0))
        return uncertainty_at(layout, self.theta, sample).flat_axes

    def with_quantities(self, quantities: Definitions | None) -> "MLE":
        """A copy with more `quantities`. Nothing is fitted again.

        Parameters
        ----------
        quantities : mapping
            As for `fit_em`.

        Returns
        -------
        MLE

        Examples
        --------
        >>> import zipbayes as zb
        >>> mle = zb.fit_em(zb.ZIP(), [0, 0, 4, 6]).with_quantities({"average": "mean"})
        >>> round(mle.quantities["average"].estimate, 3)
        2.5
        """
        if not quantities:
            return self
        asked = requested(self.problem, quantities)
        found = self.quantities | delta_estimates(self, asked)
        return replace(self, quantities=found, definitions=self.definitions | asked.definitions)

    @cached_property
    def _effects(self) -> tuple[dict[str, Estimate], dict[str, str]]:
        effects = Effects.of(self.problem)
        found = delta_estimates(self, effects)
        tested = {name: add_p_value(each, self.level) for name, each in found.items()}
        return tested, effects.definitions

    @property
    def effects(self) -> dict[str, Estimate]:
        return self._effects[0]

    @property
    def effect_definitions(self) -> dict[str, str]:
        return self._effects[1]

    @property
    def quantity_table(self) -> pd.DataFrame:
        return estimate_table("quantity", self.quantities)

    @property
    def effect_table(self) -> pd.DataFrame:
        return estimate_table("effect", self.effects)

    @cached_property
    def moments(self) -> Moments | None:
        return Moments.of(self.problem, self.theta)

    @cached_property
    def path(self) -> tuple[dict[str, float], list[Step]]:
        """A start, and plain EM's steps from it: the trace if there is one, else for show."""
        layout, points = self.problem.layout, self.problem.reduced
        start = textbook_start(layout, points, self.start)
        steps = self.trace or run(layout, start, points, Rule(150, "loglik", 1e-9))[0]
        return layout.named(start), [step for step in steps if math.isfinite(step.loglik)]

    def profile(self, name: str, values: Any) -> Array:
        """The profile log-likelihood of one parameter, less the maximum.

        Parameters
        ----------
        name : str
            As in `table`.
        values : array_like
            At which to hold it.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import zipbayes as zb
        >>> zb.fit_em(zb.named_model("poisson"), [1, 3]).profile("lambda", [1]).round(3).tolist()
        [-0.773]
        """
        layout, sample = self.problem.layout, self.problem.binned
        profile = Profile(layout, sample, self.theta, find_parameter_index(layout, name))
        return -profile.curve(np.asarray(values, float))

    def representatives(self) -> Array:
        return self.theta[None]

    def plausible(self) -> Array:
        """Normal draws about the MLE, bent to stay in each parameter's range."""
        layout, factor = self.problem.layout, self.covariance_factor[:, ~self.runaway_axes]
        moves = _draw_antithetic_noise(factor.shape[1]) @ factor.T
        return with_whole_weights(layout, layout.along_links(self.theta, moves))

    @cached_property
    def runaway_axes(self) -> Array:
        """The columns of the covariance factor along which coefficients go to infinity."""
        layout = self.problem.layout
        moves = np.zeros_like(self.covariance_factor)
        for regression in layout.regressions:
            for index, scale in zip(regression.indices, regression.scale, strict=True):
                if math.isnan(self.parameters[layout.names[index]].estimate):
                    moves[index] = scale * self.covariance_factor[index]
        return np.linalg.norm(moves, axis=0) > RUNAWAY_SD

    @cached_property
    def bounding_points(self) -> Array:
        """(points, unknowns): fits that the interval of any function of theta must hold."""
        return find_bounding_points(self)

    @cached_property
    def cluster_leverage(self) -> ClusterLeverage:
        """The directions in theta that only one cluster informs."""
        return compute_cluster_leverage(self.problem, self.theta)

    @cached_property
    def zero_weight_limits(self) -> Array | None:
        """The profile limits of the weight of a zero part `| 1`, if that weight is near 0."""
        return profile_zero_weight(self)

    def _compute_prediction_limits(self, rows: Sample) -> dict[str, Array]:
        return LinearizedPredictions(self, rows).compute_limits()

    def _draw_means(self, rows: Sample) -> Array:
        predictions = LinearizedPredictions(self, rows)
        return predictions.draw_means(_draw_antithetic_noise(predictions.delta.factor.shape[1]))

    def section(self) -> dict[str, Any]:
        """The `em` part of the JSON."""
        names = "loglik n_params aic bic converged level parameters starts reached rivals"
        extra = ["zero_inflation", "start", "trace", "moments", "quantities", "definitions"]
        if self.problem.model.formula:
            extra.append("effects")
        return {name: plain(getattr(self, name)) for name in [*names.split(), *extra]}

    def to_dict(self) -> dict[str, Any]:
        return self.problem.to_dict() | {"em": self.section(), "findings": plain(self.findings)}

    def remarks(self) -> list[str]:
        """The fit's overall figures, as sentences."""
        how = f"{self.reached} of {counted(self.starts, 'start')} reached this optimum."
        if self.trace:
            how = f"Textbook EM took {counted(len(self.trace), 'step')}."
        elif not self.reached:
            how = "Every start was degenerate, so this is the best fit with fewer components."
        remarks = [
            f"Log-likelihood {self.loglik:.4f} with {counted(self.n_params, 'free parameter')}; "
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}. {how}"
        ]
        if (cluster := self.problem.data.cluster) is not None:
            remarks.append(
                f"The MLE's standard errors, intervals and p-values allow for "
                f"{self.problem.data.n_clusters:,} clusters in {cluster!r}. AIC and BIC do not."
            )
        if test := self.zero_inflation:
            p_value = "< 0.0001" if test.p_value < 1e-4 else f"= {test.p_value:.2g}"
            remarks.append(f"Test of w = 0: likelihood ratio {test.statistic:.2f}, p {p_value}.")
        return remarks

    def effect_note(self) -> str:
        return effect_note(self.problem.data.columns[0], self.effect_definitions, self.effects)

    def quantity_note(self) -> str:
        return "; ".join(f"{name} = {text}" for name, text in self.definitions.items()) + "."

    def sections(self) -> list[str | Grid]:
        parts: list[str | Grid] = [
            *self.problem.heading(),
            *self._trace_grid(),
            estimate_grid("Parameter", self.parameters, self.level),
        ]
        if self.quantities:
            parts += [estimate_grid("Quantity", self.quantities, self.level), self.quantity_note()]
        if self.effects:
            parts += [estimate_grid("Effect", self.effects, self.level), self.effect_note()]
        if self.moments:
            parts.append(self.moments.sentence)
        return [*parts, *self.remarks(), *map(str, self.findings)]

    def _trace_grid(self) -> list[Grid]:
        names = [self.problem.layout.names[index] for index in self.problem.layout.estimated]
        shown = self.trace if len(self.trace) <= 60 else [*self.trace[:30], *self.trace[-5:]]
        rows = [
            [str(step.step)]
            + [f"{step.parameters[name]:.8g}" for name in names]
            + [decimals(step.q, 6), decimals(step.loglik, 6)]
            for step in shown
        ]
        return [Grid(["Step", *names, "Q", "Log-likelihood"], rows)] if rows else []


def _draw_antithetic_noise(dimension: int) -> Array:
    """Standard normal draws (2000, `dimension`) in mirrored pairs, the same at each call."""
    noise = np.random.default_rng(0).standard_normal((1000, dimension))
    return np.vstack([noise, -noise])
