"""The expression language of formulas and quantities. No text ever reaches Python's evaluator.

`parser` turns text into the tree of `nodes`, and `evaluator` computes a tree's value with the
operators and functions that `arithmetic` lists.
"""
