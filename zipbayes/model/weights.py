"""The weights of the components: constants, or a softmax of linear predictors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.model.regression import Regression

Terms = Callable[[Regression], Array]  # gives a regression's terms, (terms, rows)


@dataclass(frozen=True, eq=False)
class ConstantWeights:
    indices: Array  # of each component's weight in theta
    regressions: Mapping[int, Regression] = field(default_factory=dict)  # none

    def log(self, theta: Array, sample: Sample) -> Array:
        """(..., components, 1)"""
        with np.errstate(all="ignore"):
            return np.log(theta[..., self.indices, None])

    def derivatives(
        self, component: int, theta: Array, sample: Sample, counts: Array, terms: Terms
    ) -> tuple[Array, Array, Array]:
        """The indices that one log weight reads, its score by row, and its summed Hessian."""
        own = self.indices[component : component + 1]
        score = np.broadcast_to(1 / theta[own], (1, len(sample)))
        return own, score, -counts.sum() / theta[own, None] ** 2

    def relabel(self, theta: Array, order: Array) -> Array:
        """These weights move with their components' other parameters."""
        return theta


@dataclass(frozen=True, eq=False)
class SoftmaxWeights:
    """Each component but the baseline has a regression for its log odds against the baseline."""

    baseline: int
    regressions: Mapping[int, Regression]  # by component
    indices: Array = field(default_factory=lambda: np.empty(0, int))  # no weight is in theta

    def logits(self, theta: Array, sample: Sample) -> Array:
        """(..., components, rows)"""
        logits = np.zeros((*theta.shape[:-1], len(self.regressions) + 1, len(sample)))
        for component, regression in self.regressions.items():
            logits[..., component, :] = regression.predictor(theta, sample)
        return logits

    def log(self, theta: Array, sample: Sample) -> Array:
        """(..., components, rows)"""
        logits = self.logits(theta, sample)
        logits -= logits.max(-2, keepdims=True)
        return logits - np.log(np.exp(logits).sum(-2, keepdims=True))

    def derivatives(
        self, component: int, theta: Array, sample: Sample, counts: Array, terms: Terms
    ) -> tuple[Array, Array, Array]:
        """The indices that one log weight reads, its score by row, and its summed Hessian."""
        weights = np.exp(self.log(theta, sample))
        # Summing the other weights keeps 1 − weight exact where the weight rounds to 1.
        rest = {j: np.delete(weights, j, 0).sum(0) for j in self.regressions}
        matrices = {j: terms(regression) for j, regression in self.regressions.items()}
        scores = [x * (rest[j] if j == component else -weights[j]) for j, x in matrices.items()]
        hessian = [
            [
                (a * (counts * weights[i] * (-rest[i] if i == j else weights[j]))) @ b.T
                for j, b in matrices.items()
            ]
            for i, a in matrices.items()
        ]
        indices = np.concatenate([regression.indices for regression in self.regressions.values()])
        return indices, np.vstack(scores), np.block(hessian)

    def relabel(self, theta: Array, order: Array) -> Array:
        """Permute the log odds, and measure them from whichever is then the baseline's."""
        widest = max(self.regressions.values(), key=lambda regression: len(regression.indices))
        columns: dict[int, Any] = {
            j: np.arange(len(widest.indices)) if regression.part else [widest.intercept]
            for j, regression in self.regressions.items()
        }
        table = np.zeros((*theta.shape[:-1], len(columns) + 1, len(widest.indices)))
        for j, regression in self.regressions.items():
            table[..., j, columns[j]] = theta[..., regression.indices]
        order = np.broadcast_to(order, table.shape[:-1])
        table = np.take_along_axis(table, order[..., None], -2)
        table = table - table[..., self.baseline, None, :]
        theta = theta.copy()
        for j, regression in self.regressions.items():
            theta[..., regression.indices] = table[..., j, columns[j]]
        return theta


Weights = ConstantWeights | SoftmaxWeights
