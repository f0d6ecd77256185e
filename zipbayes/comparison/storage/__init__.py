"""Saving a comparison, and opening it again without fitting."""
