"""Any table, written in any dialect, reads back the same."""

import gzip

import numpy as np
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from zipbayes.errors import InputError
from zipbayes.files import read_observations

NAMES = ["eggs", "tamaño", "Größe", "x_1", "count"]
NUMBERS = st.integers(0, 5_000) | st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def files(draw):
    """The bytes of a file, the options that read it, and the rows and values it holds."""
    width = draw(st.integers(1, 3))
    names = draw(st.permutations(NAMES))[:width]
    cells = st.lists(NUMBERS | st.none(), min_size=width, max_size=width)
    table = draw(st.lists(cells, min_size=1, max_size=12))
    table.append(draw(st.lists(NUMBERS, min_size=width, max_size=width)))
    separator = draw(st.sampled_from([",", ";", "\t", "|", "   "]))
    aligned = separator.isspace() and separator != "\t"
    mark = draw(st.sampled_from(".,"))
    labelled, header = draw(st.booleans()), draw(st.booleans())
    quote = '"' if separator == mark or draw(st.booleans()) else ""
    missing = draw(st.sampled_from(["NA", "NaN", "N/A"] + [""] * (labelled and not aligned)))
    trailing = draw(st.sampled_from(["", separator]))

    def line(label, cells):
        return separator.join([label] * labelled + [quote + c + quote for c in cells]) + trailing

    lines = draw(st.sampled_from([[], [""], ["Survey of nests", ""]]))
    lines = [*lines, *[line("site", names)] * header]
    rows = []
    for row in table:
        if rows and width + labelled > 1 and draw(st.booleans()):
            lines.append("")
        spelt = [missing if value is None else repr(value).replace(".", mark) for value in row]
        lines.append(line(f"s{len(rows)}", spelt))
        rows.append(len(lines))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = end.join(lines) + end * draw(st.integers(0, 2))
    data = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    if draw(st.booleans()):
        data = gzip.compress(data)
    by_name = header and draw(st.booleans())
    columns = [n.upper() for n in names] if by_name else [at + 1 + labelled for at in range(width)]
    if width == 1 and not (labelled or header):
        columns = []  # asking for column 1 of "1,29" would say that the comma separates columns
    return data, columns, {"decimal": mark, "header": header}, rows, np.array(table, dtype=float)


@seed(5)
@settings(
    max_examples=250,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(files())
def test_any_table_in_any_dialect_reads_back_the_same(save, file):
    data, columns, remedies, rows, values = file
    try:
        frame = read_observations(save(data), columns)
    except InputError as error:
        # An ambiguous file may be refused, if the option that the message names then reads it.
        named = {option: value for option, value in remedies.items() if f"--{option}" in str(error)}
        assert named, error
        frame = read_observations(save(data), columns, **named)
    assert_array_equal(frame.to_numpy(), values)
    assert frame.index.tolist() == rows
