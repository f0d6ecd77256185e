"""Functions of a fit's parameters: expressions, Python callables and average marginal effects."""

from zipbayes.quantities.base import Quantities
from zipbayes.quantities.draws import at_draws
from zipbayes.quantities.effects import Effects
from zipbayes.quantities.requested import Definition, Definitions, requested

__all__ = ["Definition", "Definitions", "Effects", "Quantities", "at_draws", "requested"]
