"""The data files that ship with the package."""

from pathlib import Path

from zipbayes.errors import unknown


def bundled(name: str) -> Path:
    """The path of a bundled data file, in a wheel or in a checkout.

    Parameters
    ----------
    name : str
        Such as "nests.csv".

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.bundled("galaxies.csv").is_file()
    True
    """
    package = Path(__file__).resolve().parents[1]
    folder = package / "bundled" if (package / "bundled").is_dir() else package.parent / "data"
    names = sorted(path.name for path in folder.iterdir())
    if name not in names:
        raise unknown("bundled data file", name, names)
    return folder / name
