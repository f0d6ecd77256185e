import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, stats

import zipbayes as zb
from zipbayes.bayes import graph
from zipbayes.bayes.exact import exact_zip
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import stated_priors

COUNTS = [0, 0, 0, 0, 3, 1, 4, 2, 0, 5, 3, 2]
COURSE = {"w": "Uniform(0, 1)", "lambda": "Exponential(lam=1)"}


def priors_of(model, data, given=None, **options):
    mle = zb.fit_em(model, data, **options)
    return mle, complete_priors(mle.problem, mle.theta, stated_priors(mle.problem.layout, given))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Normal", {"mu": -1, "tau": 4}),
        ("StudentT", {"nu": 3, "mu": 1, "sigma": 2}),
        ("Normal", {"tau": 4}),
        ("LogNormal", {"tau": 4}),
        ("HalfNormal", {"tau": 4}),
        ("StudentT", {"nu": 3, "lam": 4}),
        ("InverseGamma", {"alpha": 3}),
        ("Beta", {"mu": 0.3, "nu": 5}),
        ("Cauchy", {"alpha": -1, "beta": 2}),
        ("Laplace", {"mu": 1, "b": 2}),
        ("HalfNormal", {"sigma": 2}),
        ("HalfCauchy", {"beta": 2}),
        ("LogNormal", {"mu": 1, "sigma": 2}),
        ("Exponential", {"scale": 4}),
        ("Gamma", {"alpha": 2, "beta": 3}),
        ("Gamma", {"mu": 2, "sigma": 3}),
        ("InverseGamma", {"mu": 2, "sigma": 3}),
        ("Weibull", {"alpha": 2, "beta": 3}),
        ("Beta", {"mu": 0.3, "sigma": 0.1}),
        ("Uniform", {"lower": -1, "upper": 3}),
    ],
)
def test_keywords_mean_what_they_do_in_pymc(name, arguments):
    text = f"{name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"
    theirs = pm.logp(getattr(pm, name).dist(**arguments), 0.4).eval(mode="FAST_COMPILE")
    assert zb.Prior.parse(text).log_density(0.4) == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lambda": "Gama(alpha=2, beta=1)"}, "Did you mean 'Gamma'"),
        ({"lambda": "Gamma(shape=2, rate=1)"}, r"Write Gamma\(alpha=…, beta=…\)"),
        ({"lambda": "Gamma(alpha=-2, beta=1)"}, "positive"),
        ({"lambda": "Normal(mu=3, sigma=1)"}, "outside the range of lambda"),
        ({"w": "Gamma(alpha=2, beta=1)"}, "outside the range of w"),
        ({"psi": "Beta(1, 1)"}, "no parameter 'psi'"),
        ({"lambda": "Gamma(alpha=print(1), beta=1)"}, "cannot be read"),
        ({"lambda": "LKJCorr(eta=2)"}, "Correlations"),
    ],
)
def test_bad_priors_are_refused_before_any_fit(given, message):
    with pytest.raises(zb.InputError, match=message):
        zb.fit_bayes(zb.ZIP(), COUNTS, priors=given)


@pytest.mark.parametrize("name", ["1/sigma^2", "1 / (sigma**2)", "1/sigma[1]^2"])
@pytest.mark.parametrize(
    "text", ["Gamma(2, 3)", "Exponential(3)", "LogNormal(1, 2)", "HalfCauchy(3)"]
)
def test_a_prior_on_the_precision_gives_the_sd_its_density(name, text):
    _, priors = priors_of(zb.GaussianMixture(1), [1.0, 2.0, 4.0], {name: text})
    sd = np.array([0.5, 2.0])
    by_change_of_variable = np.exp(zb.Prior.parse(text).log_density(sd**-2)) * 2 / sd**3
    ours = priors.marginal(priors.layout.find("sigma")[0], sd)
    np.testing.assert_allclose(ours, by_change_of_variable)


def test_an_index_overrides_and_ends_exchangeability():
    x = pd.read_csv(zb.bundled("galaxies.csv"))
    given = {"mu[3]": "Normal(33, 1)", "mu": "Normal(20, 10)", "sigma^2": "InverseGamma(2, 1)"}
    _, priors = priors_of(zb.GaussianMixture(3), x, given)
    described = priors.describe()
    assert (described["mu[1]"], described["mu[3]"]) == (
        "Normal(mu=20, sigma=10)",
        "Normal(mu=33, sigma=1)",
    )
    assert described["sigma[2]"] == "InverseGamma(alpha=2, beta=1) on sigma[2]^2"
    assert priors.exchangeable == [[0, 1]]


@pytest.mark.parametrize(
    ("model", "file", "columns", "given"),
    [
        (
            zb.GaussianMixture(3),
            "galaxies",
            1,
            {"w": "Dirichlet(a=[2, 3, 4])", "mu": "Uniform(0, 50)"},
        ),
        (zb.GaussianMixture(2), "iris", 3, {"corr": "LKJCorr(eta=2.5)"}),
        (zb.ZINB(formula="calls ~ arrival + male | satiated"), "owls", 4, {}),
    ],
)
def test_numpy_and_pymc_hold_the_same_prior(model, file, columns, given):
    """They differ by a constant, and the Jacobian from PyMC's variables to the reported ones."""
    mle, priors = priors_of(model, pd.read_csv(zb.bundled(f"{file}.csv")).iloc[:, :columns], given)
    pymc_model, _ = graph.build(priors, mle.problem.sample)
    logp = pymc_model.compile_fn(pymc_model.varlogp, mode="FAST_COMPILE")

    def unconstrained(theta):
        return [term.unconstrained(theta).reshape(term.shape) for term in priors.terms]

    def difference(theta):
        names = [variable.name for variable in pymc_model.value_vars]
        slopes = [
            np.concatenate(unconstrained(theta + step), None)
            - np.concatenate(unconstrained(theta - step), None)
            for step in 1e-5 * mle.covariance_factor.T
        ]
        theirs = logp(dict(zip(names, unconstrained(theta), strict=True)))
        return theirs + np.linalg.slogdet(slopes)[1] - priors.log_density(theta)

    moves = np.random.default_rng(0).normal(0, 0.4, (3, mle.n_params)) @ mle.covariance_factor.T
    assert np.ptp([difference(mle.theta + move) for move in moves]) < 1e-5


def test_exact_posterior_of_the_nests():
    mle, priors = priors_of(zb.ZIP(), pd.read_csv(zb.bundled("nests.csv")), COURSE, freq="nests")
    exact = exact_zip(priors, mle.problem.sample)
    assert [mean for mean, _ in exact.moments().values()] == pytest.approx(
        [0.3983473, 3.0499871], abs=1e-7
    )


def test_exact_posterior_matches_quadrature():
    mle, priors = priors_of(zb.ZIP(), COUNTS, {"w": "Beta(2, 5)", "lambda": "Gamma(3, 0.5)"})
    exact = exact_zip(priors, mle.problem.sample)
    w, rate = np.linspace(0, 1, 801)[:, None], np.linspace(1e-9, 12, 1201)
    joint = stats.beta.pdf(w, 2, 5) * stats.gamma.pdf(rate, 3, scale=2)
    for x in COUNTS:
        joint = joint * (w * (x == 0) + (1 - w) * stats.poisson.pmf(x, rate))
    for name, grid, marginal in (("w", w[:, 0], joint.sum(1)), ("lambda", rate, joint.sum(0))):
        marginal = marginal / integrate.trapezoid(marginal, grid)
        np.testing.assert_allclose(exact.density(name, grid), marginal, atol=1e-4)


def test_exact_posterior_meets_the_mle_at_a_trillion_rows():
    table = pd.read_csv(zb.bundled("nests.csv")).assign(nests=lambda f: f.nests * 4e9)
    mle, priors = priors_of(zb.ZIP(), table, COURSE, freq="nests")
    for name, (mean, sd) in exact_zip(priors, mle.problem.sample).moments().items():
        assert mean == pytest.approx(mle.values[name], abs=0.01 * sd)
        assert sd == pytest.approx(mle.parameters[name].se, rel=0.01)


@pytest.mark.parametrize("members", [3, 100])
def test_a_category_has_one_default_prior_however_rare(members):
    x, group = np.tile([-4.0, 0, 0, 4], 50), np.arange(200) < members
    data = pd.DataFrame(
        {"y": np.tile([1, 2, 0, 3, 5], 40), "x": x, "g": group, "h": 7 - 10 * np.roll(group, 9)}
    )
    _, priors = priors_of(zb.Mixture([zb.Poisson()], formula="y ~ x + g + h"), data)
    sds = [
        priors.stated[row].prior.arguments["sigma"] for row in priors.layout.regressions[0].indices
    ]
    assert sds == pytest.approx([2.5, 2.5 / 8**0.5, 5, 0.5])


def test_the_zero_part_has_wider_default_priors():
    data = {"y": np.tile([1, 2, 0, 3, 5], 40), "x": np.tile([-4.0, 0, 0, 4], 50)}
    _, priors = priors_of(zb.ZIP(formula="y ~ x + g"), data | {"g": np.arange(200) < 90})
    sds = [priors.stated[i].prior.arguments["sigma"] for i in priors.layout.zero_regression.indices]
    assert sds == pytest.approx([6, 6 / 8**0.5, 5])
