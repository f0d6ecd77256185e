"""How many components the data need: the posterior's answer beside BIC's."""

import math

import numpy as np
import pandas as pd

from zipbayes import progress
from zipbayes.bayes.result import Posterior
from zipbayes.display import Grid, decimals
from zipbayes.em.fit import fit_em
from zipbayes.em.result import MLE
from zipbayes.errors import InputError

LIKELY = 0.005  # larger numbers of components that are less probable than this are left out


def occupancy_table(mle: MLE, posterior: Posterior) -> pd.DataFrame:
    """For each number of components, its posterior probability and the BIC of EM's fit."""
    probabilities = np.array(posterior.occupied.probabilities)
    numbers = range(1, np.flatnonzero(probabilities >= LIKELY).max() + 2)
    bics = [_bic(mle, number) for number in progress.each("Fitting fewer components", numbers)]
    columns = {"probability": probabilities[: len(numbers)], "bic": bics}
    return pd.DataFrame(columns, pd.Index(numbers, name="components"))


def occupancy_grid(table: pd.DataFrame) -> Grid:
    rows = [
        [str(number), decimals(probability, 3), decimals(bic, 1)]
        for number, probability, bic in table.itertuples()
    ]
    return Grid(["Components", "P(so many are occupied)", "BIC by EM"], rows)


def _bic(mle: MLE, components: int) -> float:
    """NaN where there is no such model, as when the components are of several families."""
    model, layout = mle.problem.model, mle.problem.layout
    if components == layout.n_components:
        return mle.bic
    try:
        return fit_em(model.repeated(components - int(model.inflated)), mle.problem.data).bic
    except InputError:
        return math.nan
