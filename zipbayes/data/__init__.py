"""Observations, checked once and tallied, and the terms that a formula makes of them."""
