"""The distributions that a mixture is made of, one a file."""

from zipbayes.families.base import Family, Measure, Params, scalar_moments
from zipbayes.families.binomial import Binomial
from zipbayes.families.exponential import Exponential
from zipbayes.families.gamma import Gamma
from zipbayes.families.gaussian import Gaussian
from zipbayes.families.links import Link
from zipbayes.families.lognormal import LogNormal
from zipbayes.families.negative_binomial import NegativeBinomial
from zipbayes.families.parameter import GREEK, Domain, Parameter, Ties
from zipbayes.families.poisson import Poisson
from zipbayes.families.student import StudentT
from zipbayes.families.truncated import TruncatedNegativeBinomial, TruncatedPoisson
from zipbayes.families.zero import Zero

_COUNTS = (
    Poisson(),
    NegativeBinomial(),
    Binomial(),
    TruncatedPoisson(),
    TruncatedNegativeBinomial(),
)
_CONTINUOUS = (Gaussian(), StudentT(), Exponential(), Gamma(), LogNormal())
FAMILIES: dict[str, Family] = {family.name: family for family in (Zero(), *_COUNTS, *_CONTINUOUS)}

__all__ = [
    "FAMILIES",
    "GREEK",
    "Binomial",
    "Domain",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "Link",
    "LogNormal",
    "Measure",
    "NegativeBinomial",
    "Parameter",
    "Params",
    "Poisson",
    "StudentT",
    "Ties",
    "TruncatedNegativeBinomial",
    "TruncatedPoisson",
    "Zero",
    "scalar_moments",
]
