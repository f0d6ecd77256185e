"""The predicted class of each row that has no label."""

import numpy as np
import pandas as pd

from zipbayes.comparison.comparison import Comparison
from zipbayes.display import Grid, counted, decimals
from zipbayes.model.likelihood import evaluate, known_components
from zipbayes.report.plots.choice import some_draws

FILE = "classes.csv"
DRAWS = 200  # put a probability's Monte Carlo error near 0.01 or below
MOST_ROWS = 25


def predicted_classes(comparison: Comparison) -> pd.DataFrame | None:
    """Each engine's most probable class, with its probability; None if there is none to predict."""
    layout, data = comparison.problem.layout, comparison.problem.data
    unlabelled = known_components(layout, data.rows) < 0
    if not layout.classes or not unlabelled.any():
        return None
    rows, table = data.rows.take(unlabelled), {"row": data.index[data.kept][unlabelled]}
    engines = {
        "em": comparison.mle.theta[None],
        "posterior": some_draws(comparison.posterior, DRAWS),
    }
    for engine, draws in engines.items():
        memberships = np.asarray(sum(evaluate(layout, theta, rows)[0] for theta in draws))
        table[f"{engine}_class"] = np.array(layout.labels)[memberships.argmax(0)]
        table[f"{engine}_probability"] = memberships.max(0) / len(draws)
    return pd.DataFrame(table)


def class_grid(table: pd.DataFrame) -> tuple[Grid, str]:
    """The least certain rows, and a caption."""
    doubtful = table.nsmallest(MOST_ROWS, "posterior_probability")
    rows = [
        [str(row), em, decimals(em_chance, 2), posterior, decimals(chance, 2)]
        for row, em, em_chance, posterior, chance in doubtful.itertuples(index=False)
    ]
    shown = "All" if len(rows) == len(table) else f"The {len(rows)} least certain"
    disputed = (table.em_class != table.posterior_class).sum()
    return Grid(["Row", "EM", "Probability", "Posterior", "Probability"], rows), (
        f"{shown} of the {counted(len(table), 'unlabelled row')}, the least certain first. The two "
        f"engines differ on the class of {disputed:,}. Every row is in {FILE}."
    )
