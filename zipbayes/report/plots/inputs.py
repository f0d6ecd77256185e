"""The results that plots accept: a comparison, or an MLE where no posterior is needed."""

from zipbayes.bayes.result import Posterior
from zipbayes.comparison.comparison import Comparison
from zipbayes.em.result import MLE
from zipbayes.errors import InputError

FitResult = Comparison | MLE


def get_fits(result: FitResult) -> tuple[MLE, Posterior | None]:
    """Return the MLE, and the posterior if `result` has one."""
    if isinstance(result, Comparison):
        return result.mle, result.posterior
    if isinstance(result, MLE):
        return result, None
    raise InputError(
        "This plot needs a result of zb.fit_em, zb.compare or zb.load, not an object of type "
        f"{type(result).__name__}."
    )


def require_comparison(result: object, plot_name: str) -> None:
    """Raise unless `result` has both an MLE and a posterior."""
    if not isinstance(result, Comparison):
        raise InputError(
            f"plots.{plot_name} needs a posterior together with its MLE. Pass a result of "
            f"zb.compare or zb.load, not an object of type {type(result).__name__}."
        )
