"""The multivariate Gaussian, whose parameters are the entries of μ and the distinct ones of Σ."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from zipbayes.arrays import Array
from zipbayes.distributions import Prior
from zipbayes.errors import InputError
from zipbayes.families.base import Family, Measure, Params, total
from zipbayes.families.conjugacy import Conjugate, InverseGamma, InverseWishart, MultivariateNormal
from zipbayes.families.default_priors import covariance_prior, mean_prior, variance_prior
from zipbayes.families.parameter import Domain, Parameter, Ties

Form = Literal["full", "tied", "diag", "spherical"]
BLOCK_ROWS = 4096  # keeps the sufficient statistics in cache


@dataclass(frozen=True)
class MultivariateGaussian(Family):
    columns: tuple[str, ...]
    form: Form = "full"

    name = "gaussian"
    measure = Measure.CONTINUOUS
    needs = "finite numbers"
    formula = "exp(−(x − μ)ᵀ Σ⁻¹ (x − μ) / 2) / √det(2πΣ)"

    @property
    def _correlated(self) -> bool:
        return self.form in ("full", "tied")

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        means = [Parameter("mu", Domain.REAL, "the mean", columns=(c,)) for c in self.columns]
        entries = [
            Parameter(
                "cov",
                Domain.POSITIVE if a == b else Domain.REAL,
                "the variance" if a == b else "the covariance",
                spread=True,
                power=2,
                common=self.form == "tied",
                extends="sigma",
                letter="Sigma",
                columns=() if self.form == "spherical" else (self.columns[a], self.columns[b]),
            )
            for a, b in (np.argwhere(pattern)[0] for pattern in self._patterns)
        ]
        return (*means, *entries)

    @property
    def least_rows(self) -> int:
        return len(self.columns) + 2 if self._correlated else 3

    @cached_property
    def _patterns(self) -> Array:
        """Where each covariance parameter stands in Σ: (entries, columns, columns)."""
        eye = np.eye(len(self.columns))
        if self.form == "spherical":
            return eye[None]
        a, b = self._pairs
        patterns = eye[a, :, None] * eye[b, None, :]
        return np.maximum(patterns, patterns.mT)

    @cached_property
    def _places(self) -> Array:
        """Which covariance parameter each cell of Σ holds."""
        return self._patterns.argmax(0)

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        """The pairs of columns whose products matter."""
        d = len(self.columns)
        return np.triu_indices(d) if self._correlated else np.diag_indices(d)

    def _statistics(self, x: Array, centre: Array) -> Array:
        """The rows of `x − centre`, and then their products."""
        d = len(x)
        result = np.empty((d + len(self._pairs[0]), x.shape[1]))
        centred, at = np.subtract(x, centre[:, None], out=result[:d]), d
        for j, row in enumerate(centred):  # indexing by the pairs would copy each row many times
            partners = centred[j : None if self._correlated else j + 1]
            at += len(np.multiply(row, partners, out=result[at : at + len(partners)]))
        return result

    def _on_products(self, matrix: Array) -> Array:
        """The coefficients of the products in the quadratic form of a symmetric matrix."""
        a, b = self._pairs
        return matrix[..., a, b] * np.where(a == b, 1, 2)

    def supports(self, x: Array) -> Array:
        return np.ones(x.shape[-1], bool)

    def cdf(self, x: Array, params: Params) -> Array:
        raise InputError("A distribution function needs a model of one column.")

    def moments(self, params: Params) -> tuple[Array, Array]:
        return self._arranged(np.stack(params, -1))

    def _arranged(self, values: Array) -> tuple[Array, Array]:
        """μ and Σ, from the parameters along the last axis."""
        d = len(self.columns)
        matrices = values[..., d + self._places]
        return values[..., :d], matrices if self._correlated else matrices * np.eye(d)

    def _unpack(self, params: Params) -> tuple[Array, Array, Array]:
        """The mean, the precision and log det Σ, without the axis of rows."""
        mean, cov = self._arranged(np.concatenate(params, -1))
        sd = np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1))
        units = sd[..., :, None] * sd[..., None, :]
        scaled = cov / units
        # Unlike Cholesky, eigh lets one invalid start give NaN without failing the others.
        values, vectors = np.linalg.eigh(np.where(np.isfinite(scaled), scaled, 0))
        precision = (vectors / values[..., None, :]) @ vectors.mT / units
        return mean, precision, np.log(values * sd**2).sum(-1)

    def log_density(self, x: Array, params: Params) -> Array:
        mean, precision, log_det = self._unpack(params)
        pivot = _pivot(x)
        mean = mean - pivot
        linear = (precision @ mean[..., None])[..., 0]
        constant = np.vecdot(linear, mean) + log_det + len(x) * math.log(2 * math.pi)
        coefficients = np.concatenate([linear, -0.5 * self._on_products(precision)], -1)
        result = np.tensordot(coefficients, self._statistics(x, pivot), 1)
        result -= 0.5 * constant[..., None]
        return result

    def summed_derivatives(self, x: Array, params: Params, counts: Array) -> tuple[Array, Array]:
        mean, precision, _ = self._unpack(params)
        d, patterns = len(x), self._patterns
        pull = precision @ (x - mean[:, None])
        score = self._statistics(pull, np.zeros(d))
        if self.form == "spherical":
            score = np.vstack([pull, score[d:].sum(0)])
        score[d:] *= 0.5 * self._on_products(patterns).max(1, keepdims=True)
        score[d:] -= 0.5 * np.tensordot(patterns, precision, 2)[:, None]

        count, scaled = counts.sum(), precision @ patterns
        across = -scaled @ (pull @ counts)
        rest = patterns @ (0.5 * count * precision - (pull * counts) @ pull.T)
        within = np.tensordot(scaled, rest, ([1, 2], [1, 2]))
        return score, np.block([[-count * precision, across.T], [across, within]])

    @property
    def conjugates(self) -> list[Conjugate]:
        d, size = len(self.columns), len(self.parameters)

        def of_mean(x: Array, counts: Array, params: Params) -> tuple[Array, Array]:
            (mean, precision, _), pivot, count = self._unpack(params), _pivot(x), total(counts)
            residuals = counts @ (x.T - pivot) - count * (mean - pivot)
            return count[..., None] * precision, (precision @ residuals[..., None])[..., 0]

        def of_matrix(x: Array, counts: Array, params: Params) -> tuple[Array, Array]:
            sums = self._sums(x, counts)
            scatter = self._scatter(sums, np.concatenate(params[:d], -1) - _pivot(x))
            return sums[0][..., 0], scatter[..., self._places]

        def of_variance(place: int) -> Conjugate:
            columns = np.flatnonzero(self._patterns[place - d].diagonal()).tolist()

            def sums(x: Array, counts: Array, params: Params) -> tuple[Array, Array]:
                squares = sum((x[j] - params[j]) ** 2 for j in columns)
                return len(columns) * total(counts), total(counts, squares)

            return Conjugate([place], InverseGamma, sums)

        mean = Conjugate(range(d), MultivariateNormal, of_mean)
        if self._correlated:
            return [mean, Conjugate(range(d, size), InverseWishart, of_matrix)]
        return [mean, *map(of_variance, range(d, size))]

    def unit_errors(self, values: Array) -> Array:
        sds = np.sqrt(np.diagonal(self._arranged(values)[1], axis1=-2, axis2=-1))
        return np.concatenate([sds, self._outer(sds)], -1)

    def scatter_between(self, first: Array, second: Array) -> Array:
        gaps = (first - second)[..., : len(self.columns)]
        return np.concatenate([np.zeros_like(gaps), self._outer(gaps)], -1)

    def _outer(self, vectors: Array) -> Array:
        """Each vector's outer product with itself, as the entries of this form of covariance."""
        products = vectors[..., self._pairs[0]] * vectors[..., self._pairs[1]]
        return products.mean(-1, keepdims=True) if self.form == "spherical" else products

    def update(self, x: Array, counts: Array, params: Params, ties: Ties) -> Params:
        d, pivot = len(x), _pivot(x)
        count, first, _ = sums = self._sums(x, counts)
        mean = first / count + pivot
        if ties.shared[0] or ties.held[:, :d].any():
            mean = self._constrained_mean(mean, count, params, ties)
        entries = ties.ratio(d, self._scatter(sums, mean - pivot), count)
        if self.form == "spherical":
            entries = entries.mean(-1, keepdims=True)
        new = [part[..., j, None] for part in (mean, entries) for j in range(part.shape[-1])]
        return [ties.keep(j, new[j], old) for j, old in enumerate(params)]

    def _sums(self, x: Array, counts: Array) -> tuple[Array, Array, Array]:
        """Each component's count, and its sums of values and of products, about the pivot."""
        d, pivot = len(x), _pivot(x)
        sums: Any = 0.0
        for start in range(0, x.shape[-1], BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            sums = sums + np.tensordot(counts[..., rows], self._statistics(x[:, rows], pivot).T, 1)
        return total(counts), sums[..., :d], sums[..., d:]

    def _scatter(self, sums: tuple[Array, Array, Array], centre: Array) -> Array:
        """The sums of products about `centre`, which is measured from the pivot."""
        (count, first, second), (a, b) = sums, self._pairs
        about = centre[..., b] * (count * centre - first)[..., a]
        return second - centre[..., a] * first[..., b] + about

    def _constrained_mean(self, average: Array, count: Array, params: Params, ties: Ties) -> Array:
        """Generalized least squares, for a mean that is shared or partly fixed."""
        mean, precision, _ = self._unpack(params)
        free = ~ties.held[:, : len(self.columns), None]
        information = count[..., None] * precision
        slope = ties.pool(0, information @ (average - mean)[..., None], axis=-3) * free
        system = np.where(free & free.mT, ties.pool(0, information, axis=-3), np.eye(len(free[0])))
        return mean + np.linalg.solve(system, slope)[..., 0]

    def draw(self, rng: np.random.Generator, params: Params, size: int) -> Array:
        mean, cov = self.moments(params)
        return mean.T + np.linalg.cholesky(cov[0]) @ rng.standard_normal((len(self.columns), size))

    def default_priors(self, x: Array, estimates: Params) -> dict[str, Prior]:
        covariances = self.moments(estimates)[1][:, 0]
        variances = np.diagonal(covariances, axis1=-2, axis2=-1)
        priors = {"corr": Prior("LKJCorr", {"eta": 1.0})}
        for j, column in enumerate(self.columns):
            priors[f"mu[{column}]"] = mean_prior(x[j], variances[..., j])
            priors[f"cov[{column},{column}]"] = variance_prior(variances[..., j])
        if self._correlated:
            priors["cov"] = covariance_prior(covariances)
        elif self.form == "spherical":
            priors["cov"] = variance_prior(variances)
        return priors

    def pymc_log_density(self, x: Any, params: Any) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        d = len(self.columns)
        residuals = x - params[np.arange(d)][:, :, None]
        places = d + self._places
        if not self._correlated:
            sds = pt.sqrt(params[places.diagonal()])[:, :, None]
            return pm.logp(pm.Normal.dist(0, sds), residuals).sum(1)
        # pm.MvNormal gives the same, but takes a minute to compile and is slow on many rows.
        precision, log_det = _sweep(params[places], d)
        distances = (residuals * (precision @ residuals)).sum(1)
        return -0.5 * (distances + log_det[:, :, 0] + d * math.log(2 * math.pi))


def _sweep(matrices: Any, d: int) -> tuple[Any, Any]:
    """Inverses and log determinants by the sweep operator, which needs only arithmetic."""
    import pytensor.tensor as pt

    log_det = 0
    for unit in np.eye(d):
        rest = 1 - unit
        column = (matrices * unit).sum(2, keepdims=True)
        pivot = (column * unit[:, None]).sum(1, keepdims=True)
        swept = column * rest[:, None] - unit[:, None]
        matrices = matrices * np.outer(rest, rest) - swept * swept.mT / pivot
        log_det = log_det + pt.log(pivot)
    return -matrices, log_det


def _pivot(x: Array) -> Array:
    """A point amid the data, about which sums of products stay accurate."""
    few = np.sort(x[:, :: 1 + x.shape[-1] // 32])
    return few[:, few.shape[1] // 2]
