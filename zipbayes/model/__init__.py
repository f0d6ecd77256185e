"""A model, described once, and everything that follows from its description."""
