"""What a result saved by an earlier release needs in order to be read by this one."""

import re
from typing import Any, get_args

from zipbayes.comparison.storage.formula_migration import migrate_formula
from zipbayes.errors import InputError
from zipbayes.families import Zero
from zipbayes.families.multivariate_gaussian import Form

FORMULA_VERSION = 2  # of the formula language; version 1 is that of releases up to 0.3.1

_COLUMN = r"(?P<column>`[^`]*`|\w+)"
_LEVEL = r"""(?:'[^']*'|\\?"[^"]*"|-?[\d.]+|True|False)"""
_BASELINE = re.compile(
    rf"\b(?:C|factor|relevel)\((?:(?:C|factor)\()?{_COLUMN}\)?, "
    rf"(?:(?:base=|ref=)?{_LEVEL}|(?:contrasts=)?contr\.treatment\((?:base=)?{_LEVEL}\)"
    rf"|levels=(?:\[|c\()(?:{_LEVEL}(?:, )?)+[])])\)(?=\[)"
)


def shorten_baseline_names(saved_json: str) -> str:
    """Release 0.2.0 named `site[T.a]` as `C(site, contr.treatment('b'))[T.a]`."""
    return _BASELINE.sub(lambda match: match["column"].strip("`"), saved_json)


def upgrade_description(description: dict[str, Any], formula_version: int) -> dict[str, Any]:
    """Return a saved model's description as this release would write the same model."""
    if formula_version > FORMULA_VERSION:
        raise InputError("The result was saved by a later release of zipbayes. Upgrade it.")
    formula, components = description["formula"], description["components"]
    if formula is not None and formula_version < FORMULA_VERSION:
        formula = migrate_formula(formula, any(item["family"] == Zero.name for item in components))
    # Release 0.3.1 fitted a misspelled covariance form, such as "Full", as diagonal.
    components = [
        item | {"covariance": "diag"}
        if item["family"] == "gaussian" and item.get("covariance", "full") not in get_args(Form)
        else item
        for item in components
    ]
    return description | {"formula": formula, "components": components}
