"""What the engines ask of a family, and the defaults that keep a new one short."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.errors import InputError
from zipbayes.families.conjugacy import Conjugate
from zipbayes.families.newton import newton_move
from zipbayes.families.parameter import Domain, Parameter, Ties

Params = Sequence[Array]
Derivatives = tuple[Sequence[Any], Sequence[Sequence[Any]]]

DIFFERENCE = 1e-4  # the relative step that balances rounding and curvature in a second difference
RETURNS = (3.0, 30.0, 1e3, 1e5)  # values from which a parameter may come back from infinity


class Measure(Enum):
    """What a family's density is with respect to."""

    ATOM = "a point mass"
    COUNT = "counts"
    CONTINUOUS = "continuous values"


class Family(ABC):
    """A distribution that can be a component of a mixture. Subclasses are frozen dataclasses.

    The methods serve all of a family's components, and many fits, at once. `x` is (rows,), or
    (columns, rows) for multivariate data. `params` has an array for each parameter and then for
    each `known` value: (..., components, 1), or (..., components, rows) where it varies by row.
    The leading axes are starts or draws. `counts`, (..., components, rows), says how many of a
    row's observations belong to each component.

    Attributes
    ----------
    name : str
        As `--model` takes it.
    measure : Measure
        Whether it is a family of counts or of continuous values.
    needs, formula : str
        Its support in words, and its density in its parameters' symbols.
    parameters : tuple of Parameter
        A regression formula applies to the first.
    heavier : str or None
        The family to suggest when the data's tails are heavier than this one allows.
    placeholder : float
        Any possible value. It takes the place of rows that the family cannot produce.

    Examples
    --------
    The abstract methods are enough: derivatives and the M-step are then numerical.

    >>> from dataclasses import dataclass
    >>> import numpy as np, zipbayes as zb
    >>> from zipbayes.families import Domain, Family, Measure, Parameter, scalar_moments
    >>> @dataclass(frozen=True)
    ... class Rayleigh(Family):
    ...     name, measure = "rayleigh", Measure.CONTINUOUS
    ...     needs, formula = "positive numbers", "x exp(−x² / 2σ²) / σ²"
    ...     parameters = (Parameter("sigma", Domain.POSITIVE, "the mode"),)
    ...     def supports(self, x):
    ...         return x > 0
    ...     def log_density(self, x, params, math=np):
    ...         return math.log(x / params[0] ** 2) - (x / params[0]) ** 2 / 2
    ...     def pymc_log_density(self, x, params):
    ...         import pytensor.tensor as pt
    ...         return self.log_density(x, params, pt)
    ...     def cdf(self, x, params):
    ...         return -np.expm1(-((x.clip(0) / params[0]) ** 2) / 2)
    ...     def moments(self, params):
    ...         mean = params[0] * np.sqrt(np.pi / 2)
    ...         return scalar_moments(mean, 2 * params[0] ** 2 - mean**2)
    ...     def draw(self, rng, params, size):
    ...         return rng.rayleigh(params[0], size)
    ...     def default_priors(self, x, estimates):
    ...         return {"sigma": zb.Prior("HalfNormal", {"sigma": float(x.max())})}
    >>> round(zb.fit_em(zb.Mixture([Rayleigh()]), [1.0, 7.0]).values["sigma"] ** 2, 4)
    12.5
    """

    name: ClassVar[str]
    measure: ClassVar[Measure]
    needs: ClassVar[str]
    formula: ClassVar[str]
    heavier: ClassVar[str | None] = None
    placeholder: ClassVar[float] = 1.0

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]: ...

    @abstractmethod
    def supports(self, x: Array) -> Array:
        """Which rows are possible. But for `cdf`, the other methods are given only such rows."""

    @abstractmethod
    def log_density(self, x: Array, params: Params) -> Array:
        """(..., components, rows); NaN where the parameters are outside their range."""

    def log_jacobian(self, x: Array) -> Array:
        """The part of `log_density` that comes from transforming x, (rows,)."""
        return np.zeros(x.shape[-1])

    @abstractmethod
    def pymc_log_density(self, x: Any, params: Any) -> Any:
        """`log_density` as a PyTensor graph. `params` can also be indexed by an array."""

    @abstractmethod
    def cdf(self, x: Array, params: Params) -> Array:
        """P(X ≤ x) at any real x, (..., components, rows)."""

    @abstractmethod
    def moments(self, params: Params) -> tuple[Array, Array]:
        """The mean (..., columns) and the covariance (..., columns, columns)."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        """`size` values from one component, whose parameters are each (1,) or (size,)."""

    @abstractmethod
    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        """Proper priors on the data's scale, the same for every component.

        Keys are parameter names; `name^2` puts the prior on the square.
        """

    @property
    def conjugates(self) -> list[Conjugate]:
        """Its parameters' conjugate priors. A Gibbs sampler needs one for each that is free."""
        return []

    def unit_errors(self, values: Array) -> Array | None:
        """The standard errors from one observation, for parameters along the last axis.

        With them and `scatter_between`, a Gibbs sampler can merge and split components.
        """
        return None

    def scatter_between(self, first: Array, second: Array) -> Array:
        """What the gap between two components' means adds to each parameter that is a variance."""
        return np.zeros(1)

    @property
    def settings(self) -> list[str]:
        """Phrases that tell this form of the family from its usual one."""
        return []

    @property
    def extra_columns(self) -> dict[str, str]:
        """The columns that give the extras which `known` reads, by the extra's name."""
        return {}

    @property
    def counts_zeros(self) -> bool:
        """Whether it is a family of counts, and zero is one of them."""
        return self.measure is Measure.COUNT and bool(self.supports(np.zeros(1))[0])

    @property
    def least_rows(self) -> int:
        """The fewest observations that give a component a spread of its own."""
        return sum(not parameter.common for parameter in self.parameters) + 1

    def known(self, extras: Mapping[str, Array]) -> list[Array]:
        """Values that the density reads but nothing estimates, each (1,) or (rows,)."""
        return []

    def for_columns(self, columns: tuple[str, ...]) -> "Family":
        """The form of this family for data with these columns."""
        if len(columns) > 1:
            raise InputError(
                f"The {self.name} family takes one column, not {len(columns)}. "
                "Choose one, or use the gaussian model."
            )
        return self

    def extent(self, params: Params) -> tuple[Array, Array]:
        """Like `moments`, but finite even for heavy tails: where a component lies, how widely."""
        return self.moments(params)

    def initial(self, x: Array, counts: Array) -> Params:
        """Rough values from which `update` can start."""
        zeros = np.zeros((*counts.shape[:-1], 1))
        return [parameter.link.value(zeros) for parameter in self.parameters]

    def fit(self, x: Array, counts: Array, extras: Mapping[str, Array]) -> Params:
        """One update from `initial`, with every parameter free and constant."""
        params = [*self.initial(x, counts), *self.known(extras)]
        return self.update(x, counts, params, Ties.none(counts.shape[-2], len(self.parameters)))

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        """The M-step: the parameters that maximize, or at least raise, the weighted likelihood."""
        params = list(params)
        for place in range(len(self.parameters)):
            params[place] = self.maximize_one(place, x, counts, params, ties)
        return params[: len(self.parameters)]

    def derivatives(self, x: Array, params: Params) -> Derivatives:
        """Of each row's log density: the first by parameter, and the second by pair of them.

        Each need only broadcast to (..., components, rows).
        """
        sd = np.sqrt(self.extent(params)[1][..., 0, 0])  # a location's natural unit
        steps = [
            DIFFERENCE * (sd if p.domain is Domain.REAL else p.link.slopes(value)[0])
            for p, value in zip(self.parameters, params, strict=False)
        ]

        def at(*moves: tuple[int, int]) -> Array:
            moved = list(params)
            for place, sign in moves:
                moved[place] = moved[place] + sign * steps[place]
            return self.log_density(x, moved)

        def second(a: int, b: int) -> Array:
            corners = sum(i * j * at((a, i), (b, j)) for i in (-1, 1) for j in (-1, 1))
            return corners / (4 * steps[a] * steps[b])

        places = range(len(steps))
        first = [(at((a, 1)) - at((a, -1))) / (2 * steps[a]) for a in places]
        return first, [[second(a, b) for b in places] for a in places]

    def summed_derivatives(self, x: Array, params: Params, counts: Array) -> tuple[Array, Array]:
        """One component's score (parameters, rows), and its Hessian summed over the rows."""
        first, second = self.derivatives(x, params)
        score = np.empty((len(first), len(counts)))
        for place, values in enumerate(first):
            score[place] = values
        sums = [[total(counts, values) for values in line] for line in second]
        return score, np.reshape(sums, (len(first), len(first)))

    def link_derivatives(self, place: int, x: Array, params: Params) -> tuple[Array, Array]:
        """Each row's first and second derivative in one parameter, on the scale of its link."""
        first, second = self.derivatives(x, params)
        slope, bend = self.parameters[place].link.slopes(params[place])
        return first[place] * slope, second[place][place] * slope * slope + first[place] * bend

    def maximize_one(
        self, place: int, x: Array, counts: Array, params: Params, ties: Ties
    ) -> Array:
        """The best value of one parameter given the others, by Newton's method on its link."""
        if ties.held[:, place].all():
            return params[place]
        link, start = self.parameters[place].link, params[place]
        start = start[..., :1, :] if ties.shared[place] else start

        def summed(values: Array) -> Array:
            return ties.pool(place, total(counts, values))

        def q(value: Array) -> Array:
            return summed(self.log_density(x, replaced(params, place, value)))

        unbounded = math.inf in self.parameters[place].edges
        if unbounded and np.isinf(start).any():
            at_infinity = np.isinf(start)
            for value in RETURNS:
                trial = np.full_like(start, value)
                start = np.where(at_infinity & (q(trial) > q(start)), trial, start)
        predictor = link.forward(start)
        inside = np.isfinite(predictor)  # a value on an edge stays there
        predictor = np.where(inside, predictor, 0)

        def objective(trial: Array) -> Array:
            return q(link.value(trial))[..., 0]

        def derivatives(trial: Array) -> tuple[Array, Array]:
            moved = replaced(params, place, link.value(trial))
            first, second = self.link_derivatives(place, x, moved)
            return inside * summed(first), summed(second)

        intercept = np.ones((1, 1))
        predictor += newton_move(predictor, intercept, objective, derivatives, link.longest_step)
        best = np.where(inside, link.value(predictor), start)
        if unbounded:
            best = np.where(q(np.full_like(best, np.inf)) >= q(best), np.inf, best)
        return ties.keep(place, best, params[place])


def replaced(params: Params, place: int, value: Array) -> list[Array]:
    return [*params[:place], value, *params[place + 1 :]]


def total(counts: Array, values: Any = 1.0) -> Array:
    """The sum of counts × values over the rows, keeping the axis."""
    if np.shape(values)[-1:] != counts.shape[-1:]:
        return counts.sum(-1, keepdims=True) * values
    return np.vecdot(counts, values)[..., None]


def scalar_moments(mean: Array, variance: Array) -> tuple[Array, Array]:
    """One column's mean and variance, in the shapes that `Family.moments` returns."""
    mean, variance = np.broadcast_arrays(mean, variance)
    return mean[..., None], variance[..., None, None]


def is_count(x: Array) -> Array:
    return (x >= 0) & (x == np.floor(x))
