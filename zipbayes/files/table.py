"""A file's layout, decided on its first lines: the separator, the names and where data start."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from zipbayes import limits
from zipbayes.errors import InputError
from zipbayes.files.header import data_width, find_header
from zipbayes.files.records import (
    HEAD_LINES,
    NO_SEPARATOR,
    SPACES,
    Row,
    column,
    filled_width,
    head_lines,
    split,
    usual,
)
from zipbayes.files.separator import observation_separator
from zipbayes.files.source import Text
from zipbayes.files.spelling import counts_up, is_number, is_text
from zipbayes.files.typed import TypedFile

# "#N/A" and "#3" are cells, and a line with an odd quotation mark may end a cell of several lines.
_COMMENT = re.compile(rb'^#+(?: [^"\n]*(?:"[^"\n]*"[^"\n]*)*)?$', re.MULTILINE)
# As pasted from Python or R: [1, 2, 3], or x <- c(1, 2, 3).
_LIST_LITERAL = re.compile(rb"\s*(?:[\w.]+ *(?:=|<-) *)?(?:c\(|\[)([^][()]*+)[])]\s*")
_GAP = r"[ \t]{2,}"


@dataclass(frozen=True)
class Table:
    text: Text
    separator: str
    labels: Row  # the header's cells, one a column; "" where a column has no name
    head: list[Row]  # the first rows of data, without the empty ones
    offset: int  # of the first row of data, in bytes
    first_row: int  # its number in the file
    comment_rows: Sequence[int] = ()
    typed: TypedFile | None = None  # holds the rows in place of the text

    @property
    def names(self) -> list[str]:
        return [label or f"column {at + 1}" for at, label in enumerate(self.labels)]

    @property
    def used(self) -> list[int]:
        """The positions of the columns that have a name or a cell."""
        return [at for at, label in enumerate(self.labels) if label or any(self.cells(at))]

    def cells(self, position: int) -> list[str]:
        return column(self.head, position)


def typed_table(typed: TypedFile) -> Table:
    """The names and first rows of a typed file, so that columns are chosen as they are in text."""
    first = typed.frame.head(HEAD_LINES).astype(object)
    head = first.where(first.notna(), "").map(str).to_numpy().tolist()
    return Table(Text(typed.name, b""), NO_SEPARATOR, list(first), head, 0, 1, typed=typed)


def find_table(
    text: Text, wanted: Sequence[str], decimal: str | None, header: bool | None
) -> Table:
    """Lay out the file. `wanted` are the columns asked for, whose names give the header away."""
    _check_limit(text.data.count(b"\n") - 1, limits.FILE_ROWS, "rows", text.name)
    text, comments = _without_comments(text)
    if literal := _LIST_LITERAL.fullmatch(text.data):
        text = replace(text, data=literal[1].replace(b"\n", b" "))
    lines = head_lines(text.data)
    separator = text.separator or observation_separator(lines, text.name, decimal)
    if separator == SPACES and _has_spaces_in_cells(lines):
        data = re.sub(rb"(?m)^[ \t]+", b"", text.data)
        text, separator = replace(text, data=re.sub(_GAP.encode(), b"\t", data)), "\t"
        lines = head_lines(text.data)
    numbered = list(split(lines, separator))
    rows = [row for _, row in numbered]
    if not any(map(any, rows)):
        raise InputError(f"{text.name} is empty or holds no table. Check that the data were saved.")

    header_at, start = find_header(rows, wanted, header, text.name)
    head = [row for row in rows[start:] if any(row)]
    labels = [] if header_at is None else rows[header_at]
    if not head:
        raise InputError(
            f"{text.name} has no observations below its header, {', '.join(labels)[:80]!r}. "
            "Put one observation on each row, with nothing but a number in its cell."
        )
    first_line = numbered[start][0]
    offset = _offset_of_line(text.data, first_line)
    if len(head) == 1 and filled_width(labels) < 2 and len(wanted) < 2 and _is_list(head[0]):
        return _list_as_column(text, separator, labels, offset)
    if header_at is None and header is not False:
        labels = _names_in_comment(comments.get(first_line - 1, ""), separator, head)
    quoted = lines[first_line].startswith('"')
    labels = _fit_labels(labels, head, separator, quoted)
    _check_limit(len(labels), limits.FILE_COLUMNS, "columns", text.name)
    comment_rows = [text.first_row + line for line in comments]
    return Table(text, separator, labels, head, offset, text.first_row + start, comment_rows)


def _check_limit(size: int, limit: int, things: str, name: str) -> None:
    if size > limit:
        raise InputError(
            f"{name} has more than the limit of {limit:,} {things}. Keep only the {things} you "
            "need, or tally repeated values and use --freq."
        )


def _without_comments(text: Text) -> tuple[Text, dict[int, str]]:
    """The text with its comment lines left blank, and the comments by line."""
    comments: dict[int, str] = {}
    if b"#" not in text.data:
        return text, comments
    line = seen = 0
    for match in _COMMENT.finditer(text.data):
        line += text.data.count(b"\n", seen, match.start())
        seen = match.start()
        comments[line] = match[0].decode()
    return replace(text, data=_COMMENT.sub(b"", text.data)) if comments else text, comments


def _names_in_comment(comment: str, separator: str, head: list[Row]) -> Row:
    """NumPy's savetxt writes the header as a comment."""
    _, labels = next(split([comment.lstrip("# ")], separator), (0, []))
    if len(labels) != usual(map(len, head)):
        return []
    return [f"# {labels[0]}", *labels[1:]] if " " in labels[0] else labels  # as in "# of eggs"


def _has_spaces_in_cells(lines: list[str]) -> bool:
    """Whether only gaps of several spaces split aligned columns evenly, as with "North Field"."""
    lines = [line.strip() for line in lines if line.strip()]
    by_gap = [len(re.split(_GAP, line)) for line in lines]
    table = next((at for at, width in enumerate(by_gap) if width > 1), len(lines))
    by_space = {len(row) for _, row in split(lines[table:], SPACES)}
    return 2 * table < len(lines) and len(set(by_gap[table:])) == 1 and len(by_space) > 1


def _offset_of_line(data: bytes, line: int) -> int:
    stream = io.BytesIO(data)
    return sum(len(stream.readline()) for _ in range(line))


def _is_list(row: Row) -> bool:
    return sum(map(is_number, row)) > 1


def _list_as_column(text: Text, separator: str, labels: Row, offset: int) -> Table:
    """Numbers typed on one line are one column, whose rows are numbered by place in the line."""
    line = text.data[offset:].strip().rstrip(separator.encode())
    if b"\n" in line:
        raise InputError(f"The rows of {text.name} are too long. Keep only the columns you need.")
    if separator == "," and b", " in line and (joined := re.search(rb"\d+,\d+", line)):
        raise InputError(
            f"{text.name}: {joined[0].decode()!r} could be one number, with a decimal comma, or "
            "two. Put each number on a line of its own."
        )
    data = re.sub(rb"\s+", b"\n", line) if separator == SPACES else line
    data = data.replace(separator.encode(), b"\n")
    _check_limit(data.count(b"\n"), limits.FILE_ROWS, "rows", text.name)
    head = [row for _, row in split(head_lines(data), NO_SEPARATOR) if any(row)]
    if is_text(head[0][0]) and not re.search(r"\d", head[0][0]):  # the line starts with its name
        labels, head, data = head[0], head[1:], data.partition(b"\n")[2]
    return Table(Text(text.name, data), NO_SEPARATOR, labels[:1] or [""], head, 0, 1)


def _fit_labels(labels: Row, head: list[Row], separator: str, quoted: bool) -> Row:
    """One label for each column. Rows that are wider than this are refused later."""
    width = data_width(head)
    if len(labels) == usual(map(len, head)) - 1 and all(labels) and width > len(labels) > 0:
        first = column(head, 0)
        # Unquoted commas could as well be decimal commas that have split a column in two.
        labelled = counts_up(["0", *first]) or all(map(is_text, first))
        plain = separator in (SPACES, "\t") and labelled
        if (quoted or plain) and len(set(first)) == len(first):
            return ["", *labels]  # R's write.table gives its row names no header
    is_title = len(labels) == 1 < width or (separator == SPACES and len(labels) > width)
    if is_title or not labels:
        return [""] * (width if separator == SPACES else max(width, usual(map(len, head))))
    return labels
