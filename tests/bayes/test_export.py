"""What a PyMC or an ArviZ user does with our result."""

import arviz
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib import pyplot
from scipy import stats

import zipbayes as zb
from zipbayes.bayes import graph
from zipbayes.bayes.export import arviz_result
from zipbayes.bayes.export.pymc_model import pymc_model
from zipbayes.bayes.export.variables import Variables
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import stated_priors
from zipbayes.families import FAMILIES
from zipbayes.model.likelihood import evaluate

INTERPRETED = {"mode": "FAST_COMPILE"}
rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": rng.normal(2000, 10, 80), "trials": rng.integers(14, 30, 80)}).assign(
    y=rng.binomial(13, np.tile([0.2, 0.7], 40)) + 1.0,
    zeros=lambda t: t.y * (rng.random(80) < 0.7),
    real=lambda t: t.y + rng.normal(size=80),
    known=np.where(np.arange(80) < 20, np.tile(["low", "high"], 40), None),
)
MODELS = {
    **{
        name: (zb.named_model(f"zero+{name}", trials=15 if name == "binomial" else None), ["zeros"])
        for name in set(FAMILIES) - {"zero"}
    },
    "three fixed": (zb.GaussianMixture(3, "shared", fixed={"mu[1]": 3}), ["real"]),
    "columns": (zb.GaussianMixture(2), ["real", "x", "trials"]),
    "classes": (zb.GaussianMixture(labels="known"), ["real", "known"]),
    "trials": (zb.named_model("binomial", 2, trials="trials"), ["y", "trials"]),
    "regression": (zb.ZIP(formula="zeros ~ x"), ["zeros", "x"]),
    "lines": (zb.GaussianMixture(2, formula="real ~ x | x"), ["real", "x"]),
}


def values_at(model, outputs, point):
    """Graphs of a model without its transforms, at the free variables' values."""
    named = {variable.name: point[variable.name] for variable in model.free_RVs}
    function = model.compile_fn(
        outputs, inputs=model.value_vars, on_unused_input="ignore", **INTERPRETED
    )
    return function(named)


@pytest.mark.parametrize("case", sorted(MODELS))
def test_the_users_model_and_the_sampled_one_have_one_density(case):
    mle = zb.fit_em(MODELS[case][0], TABLE[MODELS[case][1]])
    problem, theta = mle.problem, np.minimum(mle.theta, 1e4)
    theta = np.where(problem.layout.on_edge(theta), 0.5, theta)
    priors = complete_priors(problem, theta, {})
    theirs = pm.model.transform.conditioning.remove_value_transforms(
        pymc_model(problem, priors, theta)
    )
    point = Variables(priors).values(theta)
    prior, rows = values_at(theirs, [theirs.varlogp, theirs.logp(theirs["y"], sum=False)[0]], point)
    np.testing.assert_allclose(rows, evaluate(problem.layout, theta, problem.data.rows)[1])
    np.testing.assert_allclose(Variables(priors).theta(point), theta)

    tallied, _ = graph.build(priors, problem.sample)
    pairs = zip(tallied.value_vars, priors.terms, strict=True)
    start = {value.name: term.unconstrained(theta).reshape(term.shape) for value, term in pairs}
    ours = tallied.compile_fn(tallied.logp(jacobian=False), **INTERPRETED)(start)
    assert ours == pytest.approx(prior + rows.sum())


@pytest.mark.parametrize("given", [{}, {"count": "Normal(0, 10)"}])
def test_pymc_can_start_on_an_unscaled_covariate(given):
    mle = zb.fit_em(MODELS["regression"][0], TABLE)
    priors = complete_priors(mle.problem, mle.theta, stated_priors(mle.problem.layout, given))
    model = pymc_model(mle.problem, priors, mle.theta)
    logp = model.compile_fn(model.logp(), **INTERPRETED)
    for jitter in (-1, 1):
        start = {name: value + jitter for name, value in model.initial_point().items()}
        assert logp(start) > 10 * mle.loglik


def test_building_leaves_an_open_model_alone(nests):
    with pm.Model() as theirs:
        graph.build(nests.posterior.priors, nests.problem.sample)
        pymc_model(nests.problem, nests.posterior.priors, nests.mle.theta)
    assert not theirs.named_vars


@pytest.mark.parametrize("fit", ["nests", "faithful_2d", "owls"])
def test_pymc_and_arviz_carry_on_from_our_draws(fit, request):
    posterior = request.getfixturevalue(fit).posterior
    model, tree = posterior.pymc_model, posterior.to_arviz()
    assert set(posterior.table.index) <= {
        name.replace(", ", ",") for name in arviz.summary(tree).index
    }
    loo = arviz.loo(tree)
    elpd = loo.elpd_loo if isinstance(loo, pd.Series) else loo.elpd
    assert elpd == pytest.approx(posterior.loo.elpd, abs=0.3)
    observed = tree["observed_data"]["y"]
    options = {"model": model, "progressbar": False, "compile_kwargs": dict(INTERPRETED)}
    few = tree.isel(draw=slice(10))
    theirs = pm.compute_log_likelihood(few, extend_inferencedata=False, **options)["y"]
    np.testing.assert_allclose(theirs, few["log_likelihood"]["y"], atol=1e-8)
    for new in (tree, pm.sample_posterior_predictive(few, random_seed=1, **options)):
        gap = new["posterior_predictive"]["y"].mean(
            ("chain", "draw", "observation")
        ) - observed.mean("observation")
        assert (abs(gap) < 0.1 * observed.std("observation")).all()
    assert len(posterior.pymc_model.observed_RVs) == 1
    prior = pm.sample_prior_predictive(
        5, model=model, random_seed=1, compile_kwargs=dict(INTERPRETED)
    )
    assert prior["prior_predictive"]["y"].shape == (1, 5, *observed.shape)


def test_the_prior_is_the_stated_one_and_arviz_plots_it(nests):
    tree = nests.posterior.to_arviz()
    assert stats.kstest(tree["prior"]["lambda"].values.ravel(), "expon").pvalue > 0.001
    assert stats.kstest(tree["prior"]["w"].values.ravel(), "uniform").pvalue > 0.001
    assert list(arviz.compare({"a": tree, "b": tree}).index) in (["a", "b"], ["b", "a"])
    old = arviz.__version__.startswith("0.")
    for plot in (
        ("plot_ppc", "plot_dist_comparison")
        if old
        else ("plot_ppc_rootogram", "plot_prior_posterior")
    ):
        getattr(arviz, plot)(tree.isel(draw=slice(50)))
        assert pyplot.gcf().axes
        pyplot.close("all")


def test_what_is_too_large_is_named(nests, monkeypatch):
    monkeypatch.setattr(arviz_result, "MOST_CELLS", 500_000)
    with pytest.warns(UserWarning, match="log_likelihood, posterior_predictive"):
        assert nests.posterior.to_arviz()["prior_predictive"]["y"].shape == (1, 1000, 300)
