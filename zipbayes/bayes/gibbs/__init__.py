"""Gibbs sampling with explicit indicators, for conjugate priors."""
