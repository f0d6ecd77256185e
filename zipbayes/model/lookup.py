"""Look up a name that must identify exactly one parameter."""

from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.model.layout import Layout


def find_parameter_index(layout: Layout, name: str) -> int:
    """Return the index of `name`, or raise if it matches no parameter or several.

    A parameter's exact name takes precedence over another parameter's alias.
    """
    indices = layout.find(str(name))
    first, *others = [index for index in indices if layout.names[index] == name] or indices
    if others:
        names = listing(layout.names[index] for index in indices)
        raise InputError(f"{name} stands for several parameters: {names}. Name one of them.")
    return first
