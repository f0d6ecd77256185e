"""Plots and reports."""

from zipbayes.report.document import write_index, write_report
from zipbayes.report.latex import latex_table

__all__ = ["latex_table", "write_index", "write_report"]
