"""What a search hands back."""

from dataclasses import dataclass

from zipbayes.arrays import Array
from zipbayes.em.newton import Solution
from zipbayes.model.problem import Problem


@dataclass
class Optimum:
    solution: Solution
    densities: Array  # of the searched rows; they identify a fit whatever its labels
    runs: int = 0  # how many starts led here


@dataclass(frozen=True, eq=False)
class SetAside:
    """A run that ended with a degenerate component."""

    theta: Array
    components: Array  # (components,): which are degenerate
    loglik: float  # of all the rows; infinite if one collapsed, since that has no bound


@dataclass(frozen=True, eq=False)
class SearchRecord:
    problem: Problem
    optima: list[Optimum]  # the best and its rivals; empty if every run was degenerate
    starts: int
    set_aside: list[SetAside]
    degenerate_share: float = 0.0  # of the first, varied starts
