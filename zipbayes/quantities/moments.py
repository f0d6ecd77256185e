"""The mean and the sd that a fit implies, beside the data's."""

from dataclasses import dataclass

from zipbayes.arrays import Array
from zipbayes.data.sample import mean_and_sd
from zipbayes.display import number
from zipbayes.model.problem import Problem
from zipbayes.quantities.distribution import Distribution, averaged_rows


@dataclass(frozen=True)
class Moments:
    """The data's sd divides by n, as an MLE does."""

    fitted_mean: float
    fitted_sd: float
    data_mean: float
    data_sd: float

    @classmethod
    def of(cls, problem: Problem, theta: Array) -> "Moments | None":
        """None for several columns."""
        if len(problem.data.columns) > 1:
            return None
        fit = Distribution(problem.layout, averaged_rows(problem), theta[None])
        observed = mean_and_sd(problem.sample.matrix, problem.sample.frequencies)
        return cls(*(each.item() for each in (fit.mean(), fit.sd(), *observed)))

    @property
    def sentence(self) -> str:
        mean, sd, data_mean, data_sd = (number(x, self.data_sd / 10) for x in vars(self).values())
        return f"The MLE implies mean {mean} and sd {sd}; the data have {data_mean} and {data_sd}."
