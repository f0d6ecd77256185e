"""A model together with its data, checked before either engine runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from zipbayes.arrays import Array
from zipbayes.data.dataset import Dataset, dataset, regression_dataset
from zipbayes.data.extras import Extras
from zipbayes.data.formula import EncodingOptions
from zipbayes.data.formula.diagnostics import check_fittable
from zipbayes.data.sample import CLUSTERS, Sample
from zipbayes.display import FORMAT
from zipbayes.errors import InputError
from zipbayes.families.links import LOG
from zipbayes.findings import Finding
from zipbayes.model.layout import Layout
from zipbayes.model.mixture import Mixture
from zipbayes.model.resolve import class_of_zeros, resolve
from zipbayes.model.validation import check_identified, check_support
from zipbayes.reduction.policy import coarse


@dataclass(frozen=True, eq=False)
class Problem:
    model: Mixture
    data: Dataset
    layout: Layout

    @property
    def sample(self) -> Sample:
        return self.data.sample

    @property
    def compressible(self) -> bool:
        return self.sample.is_column and not self.layout.discrete

    @cached_property
    def reduced(self) -> Sample:
        """A few weighted points, for proposals whose cost must not grow with the rows."""
        return coarse(self.sample, self.compressible, len(self.layout))

    @property
    def binned(self) -> Sample:
        """As good as all the rows: fine bins of one continuous column, or else the rows."""
        return self.reduced if self.compressible else self.sample

    @property
    def findings(self) -> list[Finding]:
        return self.data.findings

    def heading(self) -> list[str]:
        return [f"Data: {self.data.describe()}", f"Model: {self.model.describe()}"]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "model": self.model.name,
            "k": self.model.k,
            "description": self.model.to_dict(),
            "data": self.data.to_dict(),
        }


def read(
    model: Mixture,
    data: Any,
    freq: Any = None,
    cluster: str | None = None,
    excluded: Array | None = None,
) -> Dataset:
    """Rows in the mask `excluded` count as incomplete."""
    if not isinstance(model, Mixture):
        raise InputError(
            "The first argument must be a model, such as ZIP() or Mixture([Poisson()])."
        )
    if not isinstance(cluster, str | None):
        raise InputError("cluster names a column. Put the groups in the data, and name it.")
    if isinstance(data, Dataset):
        cluster = data.cluster if cluster is None else cluster
    extras, options = create_extras(model, cluster), create_encoding_options(model)
    if isinstance(data, Dataset):
        encoding = data.encoding and (data.encoding.formula.text, data.encoding.options)
        expected = None if model.formula is None else (model.formula, options)
        if excluded is None and encoding == expected and data.extras.columns == extras.columns:
            return data
        data, freq = _select_columns(data, model, extras), data.freq
    if model.formula is None:
        return dataset(data, freq, extras, excluded)
    return regression_dataset(data, freq, model.formula, options, extras, excluded)


def create_extras(model: Mixture, cluster: str | None) -> Extras:
    return Extras(model.extra_columns | ({} if cluster is None else {CLUSTERS: cluster}))


def create_encoding_options(model: Mixture) -> EncodingOptions:
    families = [family for family, _ in model.runs if family.parameters]
    # As in glmmTMB, exposure does not move structural zeros. As in pscl, it lowers a hurdle.
    offset_sign = 0 if any(family.counts_zeros for family in families) else -1
    return EncodingOptions(
        copied_offset_sign=offset_sign if model.inflated else None,
        fixed_names=frozenset(model.fixed),
        has_log_link=any(family.parameters[0].link is LOG for family in families),
        is_mixture=model.k > 1,
    )


def _select_columns(data: Dataset, model: Mixture, extras: Extras) -> pd.DataFrame:
    """Return another fit's data as a table. With no formula, `model` gets the modelled columns."""
    table = data.table()
    if model.formula is None:
        responses = data.align(dict(zip(data.columns, data.rows.matrix, strict=True)))
        others = [name for name in (*extras.names, data.freq) if name and name in table]
        table = responses.assign(**{name: table[name].array for name in others})
    table.attrs["source"] = data.source
    return table


def bind(model: Mixture, data: Any, freq: Any = None, cluster: str | None = None) -> Problem:
    """Resolve a model against data that it could have produced."""
    checked = read(model, data, freq, cluster)
    if model.labels is not None and model.k == 1:
        classes = len(checked.extras.classes) - (class_of_zeros(model, checked) is not None)
        model = model.repeated(max(classes, 1))
    if checked.encoding and len(model.components) == 1 and checked.encoding.formula.has_weight_part:
        raise InputError(
            "The formula has a part after '|', for a zero part or for the weights, but this model "
            "has one component. Use the zip or zinb model, or raise k."
        )
    layout = resolve(model, checked.columns, checked)
    check_support(layout, checked)
    return Problem(model, checked, layout)


def prepare(model: Mixture, data: Any, freq: Any = None, cluster: str | None = None) -> Problem:
    """Like `bind`, for data that must also be able to identify the model."""
    problem = bind(model, data, freq, cluster)
    if problem.data.encoding:
        check_fittable(problem.data.encoding, problem.data.frame, problem.data.rows)
    if problem.layout.n_params:
        check_identified(problem.layout, problem.data)
    return problem
