"""NUTS on the PyMC model, in coordinates that make the posterior round."""
