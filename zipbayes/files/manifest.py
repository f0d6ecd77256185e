"""The record, kept in an output folder, of which files in it are ours."""

import json
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from zipbayes.errors import InputError

NAME = ".zipbayes.json"


def owned(folder: Path) -> set[str]:
    """The listed files that still exist, as plain files, inside the folder."""
    path = folder / NAME
    if not (path.exists() or path.is_symlink()):
        return set()
    try:
        names = json.loads(path.read_bytes())["zipbayes_files"] if _is_plain(folder, NAME) else None
    except (ValueError, KeyError, TypeError):
        names = None
    if not isinstance(names, list):
        raise InputError(
            f"{path} is not a list of files that zipbayes wrote, so nothing in the folder can be "
            "replaced safely. Choose another folder."
        )
    return {name for name in names if isinstance(name, str) and _is_plain(folder, name)} - {NAME}


def write(folder: Path, names: Iterable[str]) -> None:
    text = json.dumps({"zipbayes_files": sorted(names)}, indent=2)
    (folder / NAME).write_bytes(f"{text}\n".encode())


def _is_plain(folder: Path, name: str) -> bool:
    """Whether `name` leads to a file without leaving the folder or following a link."""
    spelt = PureWindowsPath(name)  # it knows both kinds of slash, and drives
    if spelt.anchor or ".." in spelt.parts or not (folder / name).is_file():
        return False
    return (folder / name).resolve() == folder.resolve() / name and Path(name).as_posix() == name
