"""Strict JSON for any setting, and custom families through sampling, saving and loading."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest

import zipbayes as zb
from zipbayes.comparison.storage import saved_result
from zipbayes.report.reproduction import python_recipe

COUNTS = np.random.default_rng(0).poisson(6, 60)
SAMPLING = {"draws": 200, "chains": 2}


def define_family(factor):
    """Return a new class of one name, as running a notebook cell again would."""

    @dataclass(frozen=True)
    class ScaledPoisson(zb.Poisson):
        bounds: tuple = (0, math.inf)
        transform: Callable | None = None

        conjugates = ()
        update, derivatives = zb.Family.update, zb.Family.derivatives
        link_derivatives = zb.Family.link_derivatives

        @cached_property
        def multiplier(self):
            return self.transform(factor) if self.transform else factor

        def log_density(self, x, params):
            return super().log_density(x, [self.multiplier * params[0]])

        def pymc_log_density(self, x, params):
            return super().pymc_log_density(x, [self.multiplier * params[0]])

    return ScaledPoisson


def fit_family(family):
    return zb.compare(zb.Mixture([family]), COUNTS, sampler="nuts", **SAMPLING)


def edit_components(directory, edit):
    path = directory / saved_result.RESULTS
    results = json.loads(path.read_text(encoding="utf-8"))
    for component in results["description"]["components"]:
        edit(component)
    path.write_text(json.dumps(results), encoding="utf-8")


@pytest.fixture(scope="module")
def custom():
    return fit_family(define_family(2.0)())


@pytest.fixture
def directory(custom, tmp_path):
    saved_result.write(custom, tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "model",
    [
        zb.named_model("negbin", fixed={"size": np.inf}),
        zb.named_model("binomial", np.int64(1), trials=np.int64(20)),
        zb.ZIP(fixed={"w": np.float32(0.1)}),
    ],
    ids=["infinity", "int64", "float32"],
)
def test_result_is_strict_json_and_loads_with_the_same_model(model, tmp_path):
    result = zb.compare(model, COUNTS, level=np.float32(0.9), seed=np.int64(1), **SAMPLING)
    for fit in (result, result.mle, result.posterior):
        saved = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
        assert zb.Mixture.from_dict(saved["description"]) == model
    saved_result.write(result, tmp_path)
    loaded = zb.load(tmp_path)
    assert loaded.problem.model == model
    assert loaded.mle.values == result.mle.values
    statement = next(line for line in python_recipe(result).splitlines() if "Mixture" in line)
    assert eval(statement.removeprefix("model = "), {"zb": zb}) == model


def test_nuts_samples_the_redefined_density(custom):
    redefined = fit_family(define_family(3.0)())
    for factor, result in ((2, custom), (3, redefined)):
        mean = result.posterior.values("lambda").mean()
        assert mean == pytest.approx(COUNTS.mean() / factor, rel=0.02)


def test_custom_family_loads_as_the_definition_that_was_fitted(custom, directory):
    redefined = define_family(3.0)
    (family,) = zb.load(directory).problem.model.components
    assert type(family) is not redefined
    assert (family.multiplier, family.bounds) == (2, (0, math.inf))
    assert "zb.Mixture([ScaledPoisson(" in python_recipe(custom)


@pytest.mark.parametrize("class_name", ["Undefined", "Poisson", "os.system"])
def test_undefined_class_is_refused_unless_its_family_is_passed(directory, class_name):
    edit_components(directory, lambda component: component.update({"class": class_name}))
    with pytest.raises(zb.InputError, match=f"{class_name}.*has not defined"):
        zb.load(directory)
    with pytest.raises(zb.InputError, match=r"No definition .* reproduces .* log-likelihood"):
        zb.load(directory, families=[define_family(3.0)])
    renamed = define_family(2.0)
    assert zb.load(directory, families=[renamed]).problem.model.components == (renamed(),)


def test_subclass_with_the_builtin_density_loads_as_the_subclass(tmp_path):
    class SamePoisson(zb.Poisson):
        pass

    saved_result.write(zb.compare(zb.Mixture([SamePoisson()]), COUNTS, sampler="gibbs"), tmp_path)
    assert zb.load(tmp_path).problem.model.components == (SamePoisson(),)


def test_setting_that_is_not_data_needs_the_instance(tmp_path):
    family = define_family(4.0)(transform=math.sqrt)
    saved_result.write(fit_family(family), tmp_path)
    with pytest.raises(zb.InputError, match="families="):
        zb.load(tmp_path)
    assert zb.load(tmp_path, families=[family]).problem.model.components == (family,)


def test_custom_family_saved_without_its_class_does_not_load_as_builtin(directory):
    """Release 0.3.1 recorded only the family's name."""
    edit_components(directory, lambda component: [component.pop(k) for k in ("class", "settings")])
    assert zb.load(directory).problem.model.components[0].multiplier == 2


def test_misspelled_covariance_of_an_earlier_release_loads_as_diagonal(tmp_path):
    model = zb.GaussianMixture(1, covariance="diag")
    values = np.random.default_rng(0).normal(size=(40, 2))
    saved_result.write(zb.compare(model, values, sampler="gibbs", **SAMPLING), tmp_path)
    edit_components(tmp_path, lambda component: component.update(covariance="Full"))
    assert zb.load(tmp_path).problem.model == model


def test_families_argument_is_validated(directory):
    with pytest.raises(zb.InputError, match="families must list"):
        zb.load(directory, families=["poisson"])


def test_default_prior_of_a_custom_family_is_validated():
    class NegativeRate(zb.Poisson):
        def default_priors(self, x, estimates):
            return {"lambda": zb.Prior("Gamma", {"alpha": 1, "beta": -1})}

    with pytest.raises(zb.InputError, match="beta must be a positive"):
        zb.fit_bayes(zb.Mixture([NegativeRate()]), COUNTS, sampler="gibbs")
