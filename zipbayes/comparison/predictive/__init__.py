"""Posterior predictive checks: two engines can agree on a model that does not fit."""
