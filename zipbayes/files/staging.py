"""Output that appears whole or not at all, and replaces only what zipbayes wrote."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from shutil import rmtree

from zipbayes.errors import InputError
from zipbayes.files import manifest

PathName = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


@contextmanager
def staged_folder(
    folder: PathName, *, protect: Iterable[PathName] = (), expect: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield a temporary folder whose files replace our earlier ones in `folder` on success.

    Enter it before the work: an unwritable folder, or a foreign file with a name in `expect`, is
    refused on entry. Paths in `protect` are never replaced or removed.
    """
    folder, protected = Path(folder), list(protect)
    with _workspace(folder) as workspace:
        _replaceable(folder, expect, protected)
        new = workspace / "new"
        new.mkdir()
        yield new
        names = {path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file()}
        names.discard(manifest.NAME)
        with _writing(folder):
            old = _replaceable(folder, names, protected)
            manifest.write(new, names)
            _swap(folder, workspace, old, names)


@contextmanager
def staged_file(
    path: PathName,
    *,
    protect: Iterable[PathName] = (),
    ours: Callable[[str], bool] | None = None,
) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` on success.

    An existing file is replaced only if `ours` accepts its first line, without the line end.
    """
    path, protected = Path(path), list(protect)

    def check() -> None:
        with _writing(path):
            _check_unprotected(path, protected)
            if os.path.lexists(path) and not _starts_as_ours(path, ours):
                raise _foreign(path)

    check()
    with _workspace(path.parent) as workspace:
        yield workspace / path.name
        check()
        with _writing(path):
            (workspace / path.name).replace(path)


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    """A temporary folder inside `folder`, so that moving a file out of it is one atomic rename."""
    with ExitStack() as cleanup:
        with _writing(folder):
            _make_folder(folder, cleanup)
            # tempfile's folders are private, and on Windows so are the files moved out of them.
            workspace = folder / f".zipbayes-{token_hex(8)}"
            workspace.mkdir()
            cleanup.callback(rmtree, workspace, ignore_errors=True)
        try:
            yield workspace
        except OSError as error:
            if error.errno in _NO_ROOM or workspace.name in str(error.filename):
                raise _unwritable(folder, error) from error
            raise


def _make_folder(folder: Path, cleanup: ExitStack) -> None:
    """Make the folder and its parents, and have `cleanup` remove the new ones if they are empty."""
    for path in reversed([folder, *folder.parents]):
        if not path.is_dir():
            if os.path.lexists(path) and not path.is_dir():
                raise InputError(f"{path} is a file, not a folder. Choose another place to write.")
            path.mkdir(exist_ok=True)
            cleanup.callback(_remove_if_empty, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _replaceable(folder: Path, needed: Iterable[str], protected: list[PathName]) -> set[str]:
    """Our earlier files in the folder, once it is certain that nothing else is in the way."""
    with _writing(folder):
        ours = {
            name for name in manifest.owned(folder) if not _is_protected(folder / name, protected)
        }
        for name in sorted(needed):
            _check_unprotected(folder / name, protected)
            if name not in ours and os.path.lexists(folder / name):
                raise _foreign(folder / name)
            for parent in (folder / part for part in Path(name).parents[:-1]):
                if parent.is_symlink() or parent.is_file():
                    raise _foreign(parent)
    return ours


def _swap(folder: Path, workspace: Path, old: set[str], new: set[str]) -> None:
    """Move the old files out and the new ones in; on any failure, move everything back."""
    leaving = [*sorted(old), manifest.NAME] if (folder / manifest.NAME).exists() else []
    # In this order, even a killed process leaves no file of ours that a manifest does not list.
    moves = [(folder / name, workspace / "old" / name) for name in leaving]
    moves += [(workspace / "new" / name, folder / name) for name in [manifest.NAME, *sorted(new)]]
    with ExitStack() as undo:
        for source, target in moves:
            _make_folder(target.parent, undo)
            undo.callback(_move_back, source, target)
            source.replace(target)
        undo.pop_all()
    for name in old - new:
        for parent in Path(name).parents[:-1]:
            _remove_if_empty(folder / parent)


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.replace(source)


def _starts_as_ours(path: Path, ours: Callable[[str], bool] | None) -> bool:
    if ours is None or path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return ours(file.readline(100_000).rstrip("\n"))


def _is_protected(path: Path, protected: list[PathName]) -> bool:
    return path.exists() and any(Path(p).exists() and path.samefile(p) for p in protected)


def _check_unprotected(path: Path, protected: list[PathName]) -> None:
    if _is_protected(path, protected):
        raise InputError(f"Writing {path} would replace the input. Choose another place to write.")


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{path} already exists and is not a file that zipbayes may replace. "
        "Move it away, or choose another place to write."
    )


def _unwritable(path: Path, error: OSError) -> InputError:
    remedy = "Free some space" if error.errno in _NO_ROOM else "Close any program that has it open"
    return InputError(
        f"Cannot write to {path}: {error.strerror}. {remedy}, or choose another place to write."
    )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error) from error
