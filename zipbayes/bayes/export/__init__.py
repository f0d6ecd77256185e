"""A posterior in PyMC's and ArviZ's own terms, for users to carry on with."""
