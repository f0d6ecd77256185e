"""Plain EM from one start, as courses teach it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from zipbayes import limits
from zipbayes.arrays import Array
from zipbayes.data.sample import Sample
from zipbayes.em.steps import maximize
from zipbayes.errors import InputError, is_real_number, unknown, whole_number
from zipbayes.model.layout import Layout
from zipbayes.model.likelihood import log_joint, normalize

Stop = Literal["q", "loglik"]
Joint = Callable[[Layout, Array, Sample], Array]  # as `log_joint`
MStep = Callable[[Layout, Array, Array, Sample], Array]  # as `maximize`
TOLERANCE = 1e-5  # the relative change at which course notes usually stop


class Update(NamedTuple):
    """What one step gives, for each start."""

    theta: Array
    q: Array  # at the new parameters, with the old memberships
    loglik: Array


@dataclass(frozen=True)
class Step:
    """An update as a trace shows it."""

    step: int
    q: float
    loglik: float
    parameters: dict[str, float]


@dataclass(frozen=True)
class Rule:
    """Stop after `steps`, or when the relative change in `stop` is below `tol`.

    `steps` alone means exactly that many.
    """

    steps: int | None = None
    stop: Stop | None = None
    tol: float | None = None

    def __post_init__(self) -> None:
        if self.steps is not None:
            whole_number("The number of steps", self.steps, 1, limits.STEPS)
        if self.stop not in (None, "q", "loglik"):
            raise unknown("stopping rule", str(self.stop), ["q", "loglik"])
        if self.tol is not None and not (is_real_number(self.tol) and 0 < self.tol < math.inf):
            raise InputError(f"The tolerance must be a positive number, not {self.tol!r}.")

    def met(self, trace: Sequence[Step | Update]) -> Any:
        """Whether the watched figure changed little enough in the last step, for each start."""
        if len(trace) < 2:
            return False
        old, new = (getattr(step, self.stop or "q") for step in trace[-2:])
        return (np.abs(new - old) < (self.tol or TOLERANCE) * np.abs(new)) | (new == old)


def iterate(
    layout: Layout,
    theta: Array,
    sample: Sample,
    joint: Joint = log_joint,
    m_step: MStep = maximize,
) -> Iterator[Update]:
    """EM's steps without end, from one start or many: `theta` is (..., unknowns).

    The homework checker makes a student's bug by passing another `joint` or `m_step`.
    """
    memberships, _ = normalize(joint(layout, theta, sample))
    while True:
        with np.errstate(all="ignore"):
            theta = m_step(layout, memberships, theta, sample)
            logs = joint(layout, theta, sample)
            q = (memberships * np.where(memberships > 0, logs, 0)).sum(-2) @ sample.frequencies
            memberships, densities = normalize(logs)
            loglik = densities @ sample.frequencies
        yield Update(theta, q, loglik)


def run(layout: Layout, theta: Array, sample: Sample, rule: Rule) -> tuple[list[Step], Array]:
    """The trace and the last values. It ends early at values that have no likelihood."""
    trace: list[Step] = []
    watching = rule.steps is None or rule.stop is not None or rule.tol is not None
    updates = islice(iterate(layout, theta, sample), rule.steps or limits.STEPS)
    for number, (theta, q, loglik) in enumerate(updates, 1):
        trace.append(Step(number, float(q), float(loglik), layout.named(theta)))
        if not math.isfinite(loglik) or (watching and rule.met(trace)):
            break
    return trace, theta
