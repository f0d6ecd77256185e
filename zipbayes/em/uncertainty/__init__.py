"""Standard errors and intervals, of parameters and of quantities."""
