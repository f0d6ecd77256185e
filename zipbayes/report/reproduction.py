"""What it takes to get a result again."""

import math
import platform
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.joint import Priors
from zipbayes.comparison.comparison import Comparison
from zipbayes.display import counted
from zipbayes.families import Family
from zipbayes.families.serialization import get_settings, is_builtin
from zipbayes.quantities.requested import IN_PYTHON

PACKAGES = ("zipbayes", "pymc", "nutpie", "arviz-stats", "numpy", "scipy")


def provenance(comparison: Comparison) -> dict[str, str]:
    posterior = comparison.posterior
    chains, draws, _ = posterior.draws.shape
    versions = [f"Python {platform.python_version()}", *map(_installed, PACKAGES)]
    length = f"{counted(chains, 'chain')} of {counted(draws, 'draw')}"
    return {
        "Sampling": f"{length}, seed {posterior.seed}",
        "SHA-256 of the tallied data": comparison.problem.data.checksum,
        "Versions": ", ".join(versions),
    }


def _installed(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:  # a checkout can be run without installing it
        return f"{package} (not installed)"


def python_recipe(comparison: Comparison) -> str:
    """Code that fits again, when run in the report's folder."""
    mle, posterior, model = comparison.mle, comparison.posterior, comparison.problem.model
    families = ", ".join(map(_format_family, model.components))
    structure = _keywords(
        fixed=model.fixed, shared=list(model.shared), formula=model.formula, labels=model.labels
    )
    methods = {row.interval for row in mle.parameters.values()} - {"fixed"}
    options = _keywords(
        priors=_chosen_priors(comparison),
        quantities={n: text for n, text in mle.definitions.items() if text != IN_PYTHON},
        start=mle.start,
        steps=len(mle.trace),
        intervals=None if "wald" in methods else min(methods, default=None),
        chains=posterior.draws.shape[0],
        draws=posterior.draws.shape[1],
        seed=posterior.seed,
        level=posterior.level,
        sampler=None if posterior.sampling.reason else posterior.sampler,
    )
    custom_classes = {type(f).__name__: None for f in model.components if not is_builtin(f)}
    reminder = f"# Define or import {', '.join(custom_classes)} first.\n" if custom_classes else ""
    return (
        f"import zipbayes as zb\n\n{reminder}"
        'data = zb.load(".").problem.data  # the rows that were fitted\n'
        f"model = zb.Mixture([{families}]{structure})\n"
        f"result = zb.compare(model, data{options})"
    )


def _keywords(**given: Any) -> str:
    """Those that say something; 0 is the default seed."""
    return "".join(f", {name}={_format_literal(value)}" for name, value in given.items() if value)


def _format_family(family: Family) -> str:
    settings = (f"{name}={_format_literal(value)}" for name, value in get_settings(family).items())
    return f"{'zb.' if is_builtin(family) else ''}{type(family).__name__}({', '.join(settings)})"


def _format_literal(value: Any) -> str:
    """Like `repr`, but needs no import for a NumPy scalar or for infinity."""
    if isinstance(value, Mapping):
        items = (f"{_format_literal(key)}: {_format_literal(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, np.generic):
        value = value.item()
    return f"float('{value}')" if isinstance(value, float) and math.isinf(value) else repr(value)


def _chosen_priors(comparison: Comparison) -> dict[str, str]:
    """Those that are not the defaults."""
    problem, layout = comparison.problem, comparison.problem.layout

    def as_typed(priors: Priors) -> dict[str, str]:
        return {
            layout.names[index] + ("^2" if stated.squared else ""): str(stated.prior)
            for index, stated in priors.stated.items()
            if index in layout.estimated
        }

    defaults = as_typed(complete_priors(problem, comparison.mle.theta, {}))
    used = as_typed(comparison.posterior.priors)
    return {name: text for name, text in used.items() if defaults.get(name) != text}
