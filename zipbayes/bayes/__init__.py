"""The posterior: priors, the PyMC model, the samplers and their diagnostics.

PyMC, nutpie and ArviZ are imported only where they are used, since they take seconds to load.
"""
