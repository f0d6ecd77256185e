"""Filling the templates, so that whatever a user named stays text in HTML and in Markdown."""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from struct import unpack_from
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from zipbayes.display import printable

Format = Literal["html", "md"]

# A bracket is harmless unless a link follows it, as is an underscore inside a word. Leaving
# those alone keeps w[1] and log_brood readable in the raw file.
_SPECIAL = re.compile(r"[\\`*<>|$&~#]|(?<=\])[(:]|(?<![^\W_])_|_(?![^\W_])")


def render(template: str, kind: Format, contents: Mapping[str, Any]) -> str:
    return _environment(kind).get_template(f"{template}.{kind}.j2").render(contents)


def markdown_text(value: Any) -> str:
    if isinstance(value, Markup):
        return value
    return _SPECIAL.sub(r"\\\g<0>", printable(str(value)))


@cache
def _environment(kind: Format) -> Environment:
    environment = Environment(
        loader=PackageLoader("zipbayes.report"),
        autoescape=kind == "html",
        finalize=markdown_text if kind == "md" else None,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"code_block": _code_block, "png_attributes": _png_attributes}
    return environment


def _code_block(code: str) -> Markup:
    """Indented, since no text can close such a block early."""
    return Markup("\n".join(f"    {line}".rstrip() for line in code.splitlines()))


def _png_attributes(image: bytes) -> Markup:
    width, height = unpack_from(">II", image, 16)
    source = f"data:image/png;base64,{b64encode(image).decode()}"
    return Markup(f'width="{width}" height="{height}" src="{source}"')
