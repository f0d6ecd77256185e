"""Choosing among several models of the same data."""
