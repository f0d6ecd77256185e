# The public names. __init__.py imports each from here on its first use.
from .api import Result, Selection, compare, load, select
from .auditing import Audit, audit
from .bayes.fit import fit_bayes
from .bayes.result import Posterior
from .distributions import Prior
from .em.fit import fit_em
from .em.result import MLE
from .em.steps import e_step, m_step
from .errors import InputError
from .families import (
    Binomial,
    Exponential,
    Family,
    Gamma,
    Gaussian,
    LogNormal,
    NegativeBinomial,
    Poisson,
    StudentT,
    TruncatedNegativeBinomial,
    TruncatedPoisson,
    Zero,
)
from .files import bundled, read_observations
from .homework import Check, Grades, check, grade
from .model.mixture import Mixture
from .model.named import ZINB, ZIP, GaussianMixture, PoissonMixture, named_model
from .model.simulation import simulate
from .report import plots

__all__ = [
    "MLE",
    "ZINB",
    "ZIP",
    "Audit",
    "Binomial",
    "Check",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "GaussianMixture",
    "Grades",
    "InputError",
    "LogNormal",
    "Mixture",
    "NegativeBinomial",
    "Poisson",
    "PoissonMixture",
    "Posterior",
    "Prior",
    "Result",
    "Selection",
    "StudentT",
    "TruncatedNegativeBinomial",
    "TruncatedPoisson",
    "Zero",
    "audit",
    "bundled",
    "check",
    "compare",
    "e_step",
    "fit_bayes",
    "fit_em",
    "grade",
    "load",
    "m_step",
    "named_model",
    "plots",
    "read_observations",
    "select",
    "simulate",
]
