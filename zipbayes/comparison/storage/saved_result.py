"""A comparison as JSON and netCDF."""

import json
import math
from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from zipbayes.bayes.derived import Derived
from zipbayes.bayes.priors.joint import Priors
from zipbayes.bayes.priors.terms import Stated
from zipbayes.bayes.result import Posterior
from zipbayes.comparison.comparison import Comparison
from zipbayes.comparison.storage.saved_problem import SavedRows, restore_problem
from zipbayes.comparison.storage.saved_table import Columns, pack, unpack
from zipbayes.comparison.storage.upgrade import (
    FORMULA_VERSION,
    shorten_baseline_names,
    upgrade_description,
)
from zipbayes.display import FORMAT, plain
from zipbayes.em.result import MLE, Rival, ZeroInflation
from zipbayes.em.textbook import Step
from zipbayes.em.uncertainty.estimate import Estimate
from zipbayes.errors import InputError
from zipbayes.families.serialization import FamilyDefinition
from zipbayes.findings import Finding
from zipbayes.model.problem import Problem

RESULTS, POSTERIOR = "results.json", "posterior.nc"
FIGURES = ("estimate", "se", "lower", "upper")
OWN_GROUP = "zipbayes"  # of the netCDF file: what ArviZ's groups and the JSON do not hold


class _About(Columns):
    """The `about` attribute of our own group."""

    unknowns: list[str]
    priors: dict[str, Stated]
    em_findings: list[Finding]
    quantities: tuple[str, ...] = ()  # in the order of their arrays
    formula_version: int = 1
    uses_frequencies: bool = False  # as in EncodingOptions


class _SavedEM(msgspec.Struct):
    loglik: float
    converged: bool
    level: float
    starts: int
    reached: int
    start: dict[str, float]
    parameters: dict[str, Estimate]
    rivals: list[Rival]
    trace: list[Step]
    zero_inflation: ZeroInflation | None
    quantities: dict[str, Estimate] = {}
    definitions: dict[str, str] = {}


def write(comparison: Comparison, folder: Path) -> None:
    import xarray as xr

    mle, posterior = comparison.mle, comparison.posterior
    results = json.dumps(comparison.to_dict(), indent=2, allow_nan=False, ensure_ascii=False)
    (folder / RESULTS).write_text(results + "\n", encoding="utf-8")

    names, encoding = mle.problem.layout.names, mle.problem.data.encoding
    arrays, columns = pack(mle.problem.data)
    arrays["mle"] = ("unknown", mle.theta)
    arrays["root"] = (("unknown", "direction"), mle.covariance_factor)
    arrays["draws"] = (("chain", "draw", "unknown"), posterior.draws)
    arrays |= _quantity_arrays(comparison)
    about = msgspec.structs.asdict(columns) | {
        "unknowns": names,
        "priors": {names[index]: stated for index, stated in posterior.priors.stated.items()},
        "em_findings": mle.findings,
        "quantities": list(comparison.quantities.gaps),
        "formula_version": FORMULA_VERSION,
        "uses_frequencies": not encoding or encoding.options.uses_frequencies,
    }
    tree = xr.DataTree.from_dict(posterior.for_arviz.groups())
    tree[OWN_GROUP] = xr.Dataset(arrays, attrs={"about": json.dumps(plain(about))})
    # HDF5 can crash when a write fails, as on a full disk, so it writes only to memory.
    image = BytesIO()
    tree.to_netcdf(image, engine="h5netcdf")
    (folder / POSTERIOR).write_bytes(image.getbuffer())


def _quantity_arrays(comparison: Comparison) -> dict[str, Any]:
    """A callable cannot be saved, so its figures are. JSON would lose the infinite ones."""
    names = list(comparison.quantities.gaps)
    if not names:
        return {}
    derived = [comparison.posterior.quantity_draws[name] for name in names]
    figures = [[getattr(comparison.mle.quantities[name], key) for key in FIGURES] for name in names]
    return {
        "quantity_draws": (("quantity", "chain", "draw"), np.array([d.draws for d in derived])),
        "quantity_modes": ("quantity", np.array([d.at_mode for d in derived])),
        "quantity_mles": (("quantity", "figure"), np.array(figures)),
    }


def read(folder: Path, families: Iterable[FamilyDefinition] = ()) -> tuple[MLE, Posterior]:
    try:
        return _read(folder, families)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file can fail in any library, in any way
        raise InputError(
            f"{folder} does not hold a whole saved result ({error}). Give the folder that compare "
            f"wrote, with its {RESULTS} and {POSTERIOR} undamaged."
        ) from None


def _read(folder: Path, families: Iterable[FamilyDefinition]) -> tuple[MLE, Posterior]:
    import xarray as xr

    results = json.loads(shorten_baseline_names((folder / RESULTS).read_text(encoding="utf-8-sig")))
    if results["format"] != FORMAT:
        raise InputError(
            f"{folder} is in format {results['format']}, and this zipbayes reads {FORMAT}. "
            "Upgrade it."
        )
    with xr.open_datatree(folder / POSTERIOR, engine="h5netcdf") as tree:
        own, statistics = (tree[group].to_dataset().load() for group in (OWN_GROUP, "sample_stats"))
    about = msgspec.json.decode(shorten_baseline_names(own.attrs["about"]), type=_About)
    mismatch = InputError(
        f"{RESULTS} and {POSTERIOR} in {folder} are from different fits, or one is damaged. "
        "Restore the pair, or fit again."
    )
    if not _same_draws(results["posterior"]["parameters"], own, about):
        raise mismatch
    table = unpack(own, about)
    table.attrs["source"] = results["data"]["source"]
    data = results["data"]
    problem = restore_problem(
        upgrade_description(results["description"], about.formula_version),
        families,
        SavedRows(table, data["freq"], data.get("cluster"), about.uses_frequencies),
        about.unknowns,
        own["mle"].values,
        results["em"]["loglik"],
    )
    mle = _mle(problem, results["em"], own, about)
    if not _same_optimum(mle):
        raise mismatch
    priors = Priors(problem.layout, {about.unknowns.index(n): p for n, p in about.priors.items()})
    recorded = {name: array.values for name, array in statistics.data_vars.items()}
    draws = own["draws"].values
    posterior = Posterior.restored(problem, priors, draws, results["posterior"], recorded)
    derived = {
        name: Derived(own["quantity_draws"].values[at], float(own["quantity_modes"][at]))
        for at, name in enumerate(about.quantities)
    }
    return mle, replace(posterior, quantity_draws=derived)


def _same_draws(summaries: dict[str, Any], own: Any, about: _About) -> bool:
    """No two fits have the same posterior means, so these identify the draws."""
    means = own["draws"].values.mean((0, 1))
    return all(
        name in about.unknowns
        and math.isclose(
            means[about.unknowns.index(name)], s["mean"], rel_tol=1e-13, abs_tol=1e-6 * s["sd"]
        )
        for name, s in summaries.items()
    )


def _same_optimum(mle: MLE) -> bool:
    values = mle.problem.layout.named(mle.theta)
    return all(values[name] == value for name, value in mle.values.items() if math.isfinite(value))


def _nulls_as(number: float, saved: Any) -> Any:
    """JSON has one null for what is infinite and for what does not exist."""
    if isinstance(saved, dict):
        return {key: _nulls_as(number, value) for key, value in saved.items()}
    if isinstance(saved, list):
        return [_nulls_as(number, value) for value in saved]
    return number if saved is None else saved


def _mle(problem: Problem, saved: dict[str, Any], own: Any, about: _About) -> MLE:
    theta = own["mle"].values
    for name, estimate in saved["parameters"].items():
        if np.isinf(theta[about.unknowns.index(name)]):
            estimate["estimate"] = math.inf
        if estimate["upper"] is None and estimate["lower"] is not None:
            estimate["upper"] = math.inf
    numbers = {key: _nulls_as(math.inf, saved[key]) for key in ("start", "rivals", "trace")}
    numbers["parameters"] = _nulls_as(math.nan, saved["parameters"])
    numbers["quantities"] = {
        name: dict(zip(FIGURES, own["quantity_mles"].values[at].tolist(), strict=True))
        | {"interval": saved["quantities"][name]["interval"]}
        for at, name in enumerate(about.quantities)
    }
    return MLE(
        problem=problem,
        theta=theta,
        covariance_factor=own["root"].values,
        findings=about.em_findings,
        **msgspec.structs.asdict(msgspec.convert(saved | numbers, _SavedEM)),
    )
