"""Fit a mixture model by EM and by PyMC, and learn whether and why the two disagree."""

import lazy_loader

# Nothing heavy loads before it is used, so a command can first tune the garbage collector.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
