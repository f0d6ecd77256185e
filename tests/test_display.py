import io
from contextlib import redirect_stdout

import pytest

from zipbayes.display import Grid, Shown


class Symbols(Shown):
    def sections(self):
        return [Grid(["Δ LOOIC", "λ"], [["größe", "∞"]]), "σ₁ ≥ 10⁴ − χ² in Łódź"]


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", ["Δ LOOIC  λ", "───────  ─", "größe    ∞", "", "σ₁ ≥ 10⁴ − χ² in Łódź"]),
        (
            "cp1252",
            [
                "Delta LOOIC  lambda",
                "-----------  ------",
                "größe           inf",
                "",
                r"sigma_1 >= 10^4 - chi² in \u0141ód\u017a",
            ],
        ),
    ],
)
def test_printing_keeps_the_meaning_in_any_encoding(encoding, expected):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    with redirect_stdout(stream):
        print(Symbols())
    stream.seek(0)
    assert stream.read().splitlines() == expected
