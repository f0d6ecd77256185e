"""The fit for a model with more components than the data can use.

Each spare component then shrinks onto a few rows, so every optimum is degenerate. What is left is
the best fit with fewer components, in which two of the model's coincide.
"""

from dataclasses import replace

import numpy as np

from zipbayes.em.newton import Solution, pinned
from zipbayes.em.search.optima import Optima
from zipbayes.em.search.record import Optimum, SearchRecord
from zipbayes.em.search.settings import SETTINGS
from zipbayes.em.search.stages import search
from zipbayes.em.starts import fitted_components
from zipbayes.em.steps import from_memberships, maximize
from zipbayes.model.information import expand
from zipbayes.model.likelihood import evaluate
from zipbayes.model.problem import bind


def with_spare_component(record: SearchRecord, seed: int) -> SearchRecord:
    """`record`, which has no optimum, with that fit as its one; if the components are all alike."""
    problem, layout = record.problem, record.problem.layout
    alike = fitted_components(layout)
    if layout.exchangeable != [alike] or layout.held.any():
        return record
    fewer = search(bind(problem.model.repeated(len(alike) - 1), problem.data), seed)
    if not fewer.optima and not (fewer := with_spare_component(fewer, seed)).optima:
        return record

    sample = problem.binned
    memberships = evaluate(fewer.problem.layout, fewer.optima[0].solution.theta, sample)[0]
    largest = alike[(memberships[alike[:-1]] @ sample.frequencies).argmax()]
    memberships[largest] /= 2
    memberships = np.insert(memberships, largest, memberships[largest], 0)
    theta = from_memberships(layout, memberships, sample)
    for _ in range(SETTINGS.conditional_updates):
        theta = maximize(layout, memberships, theta, sample)
    near = expand(layout, theta, problem.sample, pinned(layout, theta))
    found = Optimum(Solution(theta, near, True), np.empty(0))
    return replace(record, optima=Optima(layout, problem.reduced, [found]).contenders())
