"""Settings, priors and parameter names that the public API must refuse."""

from dataclasses import dataclass

import numpy as np
import pytest

import zipbayes as zb
from zipbayes.families import Parameter
from zipbayes.model.lookup import find_parameter_index

COUNTS = [0, 0, 1, 2, 3, 5] * 5


class StringMeasure(zb.Poisson):
    measure = "count"


@dataclass(frozen=True)
class CustomGaussian(zb.Gaussian):
    pass


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: zb.Gaussian("Full"), "Did you mean 'full'"),
        (lambda: zb.GaussianMixture(2, covariance=None), "covariance form None"),
        (lambda: zb.GaussianMixture(2, sd=True), "sd must be"),
        (lambda: zb.GaussianMixture(2, sd=1, fixed={"sigma": 2}), "contradicts"),
        (lambda: zb.GaussianMixture(True), "number of components"),
        (lambda: zb.Binomial(True), "number of trials"),
        (lambda: zb.Mixture(zb.Poisson()), "must be families"),
        (lambda: zb.Mixture([StringMeasure()]), "StringMeasure must define"),
        (lambda: zb.Mixture([zb.Poisson()] * 2, shared=True), "parameter to share"),
        (lambda: zb.ZIP(fixed="w=0.3"), "fixed must map"),
        (lambda: zb.ZIP().fix({"w": "0.3"}), "fixed must map"),
        (lambda: zb.ZIP(formula=3), "formula must be"),
        (lambda: Parameter("rate", "positive"), "Domain.POSITIVE"),
        (lambda: zb.fit_em(zb.Mixture([CustomGaussian()]), np.eye(5, 2)), "one column"),
        (lambda: zb.fit_em(zb.ZIP(), COUNTS, level="0.9"), "level must be"),
        (lambda: zb.fit_bayes(zb.ZIP(), COUNTS, priors="Gamma(2, 1)"), "priors must map"),
        (lambda: zb.select(zb.ZIP(), COUNTS), "list of models"),
        (lambda: zb.simulate("zip", {}, 5), "must be a model"),
    ],
)
def test_invalid_setting_is_refused(construct, message):
    with pytest.raises(zb.InputError, match=message):
        construct()


def test_simulate_takes_a_string_as_one_column():
    values = zb.simulate(zb.GaussianMixture(1), {"mu": 0, "sigma": 1}, 5, columns="ab")
    assert (values.name, values.shape) == ("ab", (5,))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Gamma", {"alpha": 2, "beta": -1}, "beta must be a positive"),
        ("Gamma", {"alpha": np.nan, "beta": 1}, "alpha must be a positive"),
        ("Gamma", {"alpha": [1, 2], "beta": 1}, "alpha must be a positive"),
        ("Gamma", {"alpha": 2, "scale": 1}, "wrong arguments"),
        ("Gamma", {"alpha": "2", "beta": 1}, "keywords to numbers"),
        ("Gamma", (2, 1), "keywords to numbers"),
        ("Gama", {"alpha": 2, "beta": 1}, "Did you mean 'Gamma'"),
        ("Uniform", {"lower": 3, "upper": 1}, "less than upper"),
        ("InverseWishart", {"nu": 3, "scale": np.ones((2, 2))}, "positive definite"),
    ],
)
def test_invalid_prior_object_is_refused(name, arguments, message):
    with pytest.raises(zb.InputError, match=message):
        zb.fit_bayes(zb.ZIP(), COUNTS, priors={"lambda": zb.Prior(name, arguments)})


@pytest.mark.parametrize(
    ("prior", "text"),
    [
        (zb.Prior("gamma", {"beta": np.float32(2), "alpha": np.int64(3)}), "Gamma(3, 2)"),
        (zb.Prior("Normal", {"tau": 4}), "Normal(0, 0.5)"),
        (zb.Prior("Dirichlet", {"a": np.array([1, 2])}), "Dirichlet([1, 2])"),
    ],
)
def test_prior_object_equals_its_text(prior, text):
    assert zb.Prior.validate(prior) == zb.Prior.parse(text)


@pytest.mark.parametrize(("case", "name"), [("faithful", "mu"), ("faithful_2d", "mu[waiting]")])
def test_name_of_several_parameters_is_refused(case, name, request):
    result = request.getfixturevalue(case)
    with pytest.raises(zb.InputError, match=r"several parameters: mu\[1"):
        result.posterior.values(name)
    with pytest.raises(zb.InputError, match=r"several parameters: mu\[1"):
        result.mle.profile(name, [60])


def test_exact_name_takes_precedence_over_an_alias():
    table = {"y": [1, 2, 3, 4, 8, 9], "g": ["A", "A", "a b", "a b", "ab", "ab"]}
    layout = zb.fit_em(zb.named_model("poisson", formula="y ~ g"), table).problem.layout
    assert len(layout.find(layout.names[2])) == 2  # aliases ignore whitespace
    assert find_parameter_index(layout, layout.names[2]) == 2
