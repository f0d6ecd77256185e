"""Plots of a result. Each returns a Matplotlib Figure; those with one panel can draw on an `ax`."""

from zipbayes.report.plots.accumulation import gap_by_size
from zipbayes.report.plots.chains import diagnostics, traces
from zipbayes.report.plots.convergence import em_convergence
from zipbayes.report.plots.counts import rootogram
from zipbayes.report.plots.decomposition import shifts
from zipbayes.report.plots.densities import densities, occupied
from zipbayes.report.plots.effects import coefficients
from zipbayes.report.plots.ellipses import pairs
from zipbayes.report.plots.fitted import fit
from zipbayes.report.plots.predicted import predicted_mean
from zipbayes.report.plots.quantile_residuals import residuals
from zipbayes.report.plots.ranking import selection
from zipbayes.report.plots.shares import memberships
from zipbayes.report.plots.signature import posterior_vs_mle
from zipbayes.report.plots.surface import joint
from zipbayes.report.plots.trends import lines

__all__ = [
    "coefficients",
    "densities",
    "diagnostics",
    "em_convergence",
    "fit",
    "gap_by_size",
    "joint",
    "lines",
    "memberships",
    "occupied",
    "pairs",
    "posterior_vs_mle",
    "predicted_mean",
    "residuals",
    "rootogram",
    "selection",
    "shifts",
    "traces",
]
