"""Holding a Gibbs sampler's draws against the PyMC model, which defines the posterior."""

import math

import numpy as np

from zipbayes.arrays import Array
from zipbayes.bayes import graph
from zipbayes.bayes.internals import pytensor_to_ourselves
from zipbayes.bayes.priors.joint import Priors
from zipbayes.data.sample import Sample
from zipbayes.reduction.verification import error_range

CHECKED_DRAWS = 8


def gap_from_pymc(priors: Priors, sample: Sample, draws: Array, logliks: Array) -> float:
    """The range, over some of `draws`, of PyMC's log-density less the sampler's own."""
    from pytensor.compile import Mode

    # PyMC's transforms lose the digits of a weight that is nearly 0.
    lightest = draws[:, priors.layout.free_weights].min(1, initial=1)
    chosen = np.argsort(-lightest)[:CHECKED_DRAWS]
    jacobians = sum(term.log_jacobian(draws[chosen]) for term in priors.terms)
    ours = logliks[chosen] + priors.log_density(draws[chosen]) - jacobians
    ends = np.cumsum([math.prod(term.shape) for term in priors.terms])
    with pytensor_to_ourselves():
        model = graph.build(priors, sample)[0]
        # In plain Python and with no rewriting, so that nothing is compiled.
        log_density = model.compile_logp(jacobian=False, mode=Mode("py", None))
        theirs = []
        for theta in draws[chosen]:
            parts = zip(
                model.value_vars,
                np.split(priors.unconstrained(theta), ends),
                priors.terms,
                strict=False,
            )
            theirs.append(
                log_density({v.name: part.reshape(term.shape) for v, part, term in parts})
            )
    return error_range(ours, np.array(theirs))
