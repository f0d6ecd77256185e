"""From a file and options to data and a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from zipbayes.cli.output import notice
from zipbayes.data.formula import Formula
from zipbayes.data.formula.syntax import ColumnUses
from zipbayes.errors import InputError
from zipbayes.files import read_observations, read_variables
from zipbayes.model.mixture import Mixture
from zipbayes.model.named import named_model

MODEL_SETTINGS = ("formula", "sd", "covariance", "trials", "fixed", "labels")


@dataclass(frozen=True)
class Job:
    frame: pd.DataFrame
    columns: list[str]  # those that are modelled
    freq: str | None
    settings: dict[str, Any]  # the model's, but for its name and k

    @classmethod
    def take(cls, file: str, options: dict[str, Any], formulas: Sequence[str] = ()) -> "Job":
        """Read the file, and remove the options that concern the data and the model.

        Several `formulas` may take the place of the option's one. The file is read for them all.
        """
        columns, freq = options.pop("columns"), options.pop("freq")
        dialect = {key: options.pop(key) for key in ("sheet", "decimal", "header")}
        settings = {key: options.pop(key) for key in MODEL_SETTINGS}
        numbers = [settings["trials"]] if isinstance(settings["trials"], str) else []
        text = [settings["labels"]] if settings["labels"] else []
        groups = [options["cluster"]] if options.get("cluster") else []
        if not formulas and settings["formula"] is not None:
            formulas = [settings["formula"]]
        if formulas and columns:
            raise InputError("A formula names its own columns. Leave --column out.")
        if formulas:
            parsed = [Formula(formula) for formula in formulas]
            columns = [name for formula in parsed for name in formula.response_columns]
            numbers += [freq] if freq else []
            text += [name for name in groups if all(name not in f.variables for f in parsed)]
            frame = _read_formula_columns(file, parsed, numbers, text, dialect)
        else:
            text += [name for name in groups if name not in (*numbers, *text)]
            frame = read_observations(
                file, columns, freq=freq, numbers=numbers, text=text, **dialect
            )
            freq = freq and frame.columns[-1]
            columns = [name for name in frame if name not in (*numbers, *text, freq)]
        if hint := frame.attrs.get("hint"):
            notice(hint)
        return cls(frame, list(dict.fromkeys(columns)), freq, settings)

    @property
    def formula(self) -> str | None:
        return self.settings["formula"]

    def model(self, name: str | None, k: int | None) -> Mixture:
        if name is None:
            name, reason = self.default_name()
            notice(f"Using the {name} model, {reason}. --model chooses another.")
        return named_model(name, k, **self.settings)

    def default_name(self) -> tuple[str, str]:
        """The model for when none is named, with the reason."""
        if self.settings["trials"] is not None:
            return "binomial", "since there are trials"
        if self.settings["sd"] != "free" or self.settings["covariance"] != "full":
            return "gaussian", "which has an sd and a covariance"
        if self.settings["labels"]:
            return "gaussian", "the default with known classes"
        if self.formula and (
            Formula(self.formula).has_compared_response
            or self.frame[self.columns[0]].dtype.kind in "bOT"
        ):
            raise InputError(
                "The response is not a count or a measurement, so name its model. For TRUE and "
                "FALSE, add --model binomial --trials 1."
            )
        rows = self.frame[self.frame[self.freq] > 0] if self.freq else self.frame
        values = pd.to_numeric(rows[self.columns[0]], errors="coerce").dropna()
        counts = len(self.columns) == 1 and values.min() >= 0 and (values == values.round()).all()
        if counts and self.formula:
            # A transformed response, such as log(y), is no longer a count.
            if Formula(self.formula).response_label == self.columns[0]:
                return "zip", "the default for counts with a formula"
        elif counts and values.min() == 0:
            return "zip", "since the data are counts that include a zero"
        return "gaussian", "the default for all but counts that include a zero"


def _read_formula_columns(
    file: str, formulas: list[Formula], numbers: list[str], text: list[str], dialect: dict[str, Any]
) -> pd.DataFrame:
    """Read the columns of all the `formulas`, and further ones as `numbers` and as `text`."""
    uses = ColumnUses.merge_all(formula.uses for formula in formulas)
    responses = {name for formula in formulas for name in formula.response_columns}
    return read_variables(
        file,
        [*(name for formula in formulas for name in formula.variables), *numbers, *text],
        numbers={*numbers, *(responses - uses.text - uses.factor)},
        text={*text, *(uses.text & uses.identifiers)},
        codes=uses.factor,
        identifiers=uses.identifiers,
        unlabelled=uses.numbers_only,
        optional=sorted({name for formula in formulas for name in formula.constants}),
        **dialect,
    )
