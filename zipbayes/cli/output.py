"""What commands print and write."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
import pandas as pd

from zipbayes.display import for_console, plain
from zipbayes.files import staged_file, write_csv

_OUR_TABLES = re.compile(r'row,("?p\[|mean,mean_lower|density,class)')


def notice(text: str) -> None:
    click.echo(for_console(text), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(plain(value), indent=2, allow_nan=False))


def show(result: Any, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        click.echo(str(result))


@contextmanager
def row_table(
    path: str | None, source: str
) -> Iterator[Callable[[Callable[[], pd.DataFrame]], None]]:
    """Claim `path` before a fit. Yields a function that computes and writes a table of rows."""
    if path is None:
        yield lambda compute: None
        return
    with staged_file(
        path, protect=[source], ours=lambda line: bool(_OUR_TABLES.match(line))
    ) as staging:
        yield lambda compute: write_csv(compute().rename_axis("row").reset_index(), staging)
    notice(f"Wrote {path}")
