"""Regression formulas: from their text and a table to design matrices, with R's semantics.

`syntax` splits a formula, and `terms` expands each part's operators. `evaluator` computes each
variable, with the functions of `factors`, `splines` and `summaries`. `coding` chooses contrasts,
and `design` multiplies them out. `encoding` keeps what the fitted rows determined, and applies it
to new rows. `diagnostics` reports what a user may not have meant.
"""

from zipbayes.data.formula.encoding import Encoding, EncodingOptions
from zipbayes.data.formula.syntax import Formula

__all__ = ["Encoding", "EncodingOptions", "Formula"]
