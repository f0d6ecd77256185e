"""ZIP's exact posterior under Beta and Gamma priors.

Given the number z of structural zeros, w is Beta(a + z, b + n − z) and λ is
Gamma(α + Σx, β + n − z). The posterior is the finite mixture of these over z.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln, softmax, xlog1py, xlogy

from zipbayes.arrays import Array
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Weights
from zipbayes.data.sample import Sample
from zipbayes.families import Poisson, Zero
from zipbayes.families.conjugacy import Gamma
from zipbayes.model.lookup import find_parameter_index

TERMS = 4001


@dataclass(frozen=True)
class ExactZIP:
    chances: Array  # of each z
    a: Array
    b: Array
    shape: float
    rate: Array

    def moments(self) -> dict[str, tuple[float, float]]:
        """The mean and the sd of `w` and of `lambda`."""
        share, rate = self.a / (self.a + self.b), self.shape / self.rate
        given_z = {
            "w": (share, share * (1 - share) / (self.a + self.b + 1)),
            "lambda": (rate, rate / self.rate),
        }
        result = {}
        for name, (means, variances) in given_z.items():
            mean = float(self.chances @ means)
            result[name] = mean, float(np.sqrt(self.chances @ (variances + (means - mean) ** 2)))
        return result

    def density(self, name: str, values: Array) -> Array:
        x = np.asarray(values, float)[:, None]
        with np.errstate(all="ignore"):
            if name == "w":
                logs = xlogy(self.a - 1, x) + xlog1py(self.b - 1, -x) - betaln(self.a, self.b)
            else:
                logs = xlogy(self.shape - 1, x * self.rate) - x * self.rate
                logs += np.log(self.rate) - gammaln(self.shape)
        return np.nan_to_num(np.exp(logs) @ self.chances)


def exact_zip(priors: Priors, sample: Sample) -> ExactZIP | None:
    """None unless the model is a ZIP, with nothing fixed or regressed and conjugate priors."""
    layout = priors.layout
    families = [block.family for block in layout.blocks]
    if (
        families != [Zero(), Poisson()]
        or layout.n_components > 2
        or layout.regressions
        or layout.held.any()
    ):
        return None
    weights = priors.terms[0]
    prior, squared, _ = priors.stated[find_parameter_index(layout, "lambda")]
    assert isinstance(weights, Weights)
    if weights.concentrations is None or squared or (gamma := Gamma.numbers(prior)) is None:
        return None
    a, b = weights.concentrations
    alpha, beta = gamma
    n, zeros = sample.total, float(sample.frequencies[sample.values == 0].sum())
    shape = alpha + float(sample.values @ sample.frequencies)

    def log_terms(z: Array) -> Array:
        ways = -betaln(z + 1, zeros - z + 1)
        return ways + betaln(a + z, b + n - z) - shape * np.log1p(-z / (beta + n))

    # Zoom in on the terms that matter. If they are still too many to list, they vary so smoothly
    # that an even grid sums them to rounding error.
    low, high = 0.0, zeros
    while True:
        stride = max(1.0, np.ceil((high - low) / (TERMS - 1)))
        z = np.arange(low, high + 0.5, stride)
        logs = log_terms(z)
        matter = z[logs > logs.max() - 50]
        narrower = max(matter[0] - stride, low), min(matter[-1] + stride, high)
        if stride == 1 or narrower[1] - narrower[0] > (high - low) / 2:
            break
        low, high = narrower
    if stride > 1 and low == 0:  # the sum is cut off at z = 0, where the grid needs an end weight
        logs[0] += np.log((stride + 1) / (2 * stride))
    return ExactZIP(softmax(logs), a + z, b + n - z, shape, beta + n - z)
