"""A regular package, so that a stray top-level `benchmarks` of some library cannot hide it."""
