"""The factors of a prior. Each is one PyMC variable, and knows its density in NumPy too."""

from zipbayes.bayes.priors.terms.base import Stated, Term
from zipbayes.bayes.priors.terms.correlations import Correlations
from zipbayes.bayes.priors.terms.covariances import Covariances
from zipbayes.bayes.priors.terms.independent import Independent
from zipbayes.bayes.priors.terms.weights import Weights

__all__ = ["Correlations", "Covariances", "Independent", "Stated", "Term", "Weights"]
