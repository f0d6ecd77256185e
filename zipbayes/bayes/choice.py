"""Which sampler to run, and which next if its draws fail their checks."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

from zipbayes.bayes.gibbs.sampler import Gibbs
from zipbayes.bayes.internals import InternalsChanged
from zipbayes.bayes.nuts.sampler import Nuts
from zipbayes.bayes.plain import Plain
from zipbayes.bayes.result import Posterior
from zipbayes.bayes.sampler import Sampler, Target

BY_NAME: dict[str, type[Sampler]] = {kind.name: kind for kind in (Nuts, Gibbs, Plain)}
SAMPLERS = ("auto", *BY_NAME)
MANY_COMPONENTS = 6  # past it, NUTS's gradients and trajectories both grow long

# From a sampler, and the reason why it was not the one asked for, to its ever better posteriors.
Attempts = Callable[[type[Sampler], str], Iterator[Posterior]]


def schedule(name: str, target: Target, attempts: Attempts) -> Iterator[Posterior]:
    """Posteriors to try in turn. None is sampled until it is asked for."""
    try:
        yield from _automatic(target, attempts) if name == "auto" else attempts(BY_NAME[name], "")
    except InternalsChanged as change:
        yield from attempts(Plain, str(change))


def _automatic(target: Target, attempts: Attempts) -> Iterator[Posterior]:
    nuts = attempts(Nuts, "")
    if not Gibbs.suits(target):
        return nuts
    if _has_correlations(target):
        return attempts(Gibbs, "NUTS is slow to compile and to run with full covariance matrices")
    reason = "NUTS is slow where components are many, or may overlap or empty"
    if target.problem.layout.n_components > MANY_COMPONENTS:
        return _then_if_identified(attempts(Gibbs, reason), nuts)
    if target.crowded:
        return chain(attempts(Gibbs, reason), nuts)
    return chain(islice(nuts, 1), attempts(Gibbs, "NUTS failed its checks"), nuts)


def _then_if_identified(
    gibbs: Iterator[Posterior], nuts: Iterator[Posterior]
) -> Iterator[Posterior]:
    """Where many components trade roles, NUTS would take minutes and do no better."""
    for last in gibbs:
        yield last
    if last.identified:
        yield from nuts


def _has_correlations(target: Target) -> bool:
    return any(unknown.parameter.is_covariance for unknown in target.problem.layout.unknowns)
