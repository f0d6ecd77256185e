import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import zipbayes as zb
from tests.samples import normals
from zipbayes.bayes.gibbs.exchange import Exchange
from zipbayes.bayes.gibbs.sweep import Sweep
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.bayes.priors.stated import stated_priors
from zipbayes.model.problem import prepare
from zipbayes.reduction.binning import compress

PAIR = normals((200, 0, 1), (200, 5, 1))
COUNTS = np.array([0, 1, 1, 4, 5, 12, 13])
POISSONS = zb.Mixture([zb.Poisson()] * 3)
RATES = {"w": "Dirichlet(0.5)", "lambda": "Gamma(2, 0.4)"}


@pytest.fixture(scope="module")
def spare():
    return zb.compare(zb.GaussianMixture(3), PAIR)


@pytest.fixture(scope="module")
def few():
    return zb.fit_bayes(POISSONS, COUNTS, priors=RATES, sampler="gibbs")


@pytest.fixture(scope="module")
def allocations():
    """Every way to put COUNTS into three components, with its exact posterior probability."""
    z = np.array(list(itertools.product(range(3), repeat=len(COUNTS))))
    members = z[..., None] == np.arange(3)
    n, totals = members.sum(1), COUNTS @ members
    logs = special.gammaln(0.5 + n) + special.gammaln(2 + totals) - (2 + totals) * np.log(0.4 + n)
    return z, special.softmax(logs.sum(1))


def test_occupancy_and_co_clustering_are_the_exact_ones(few, allocations):
    z, chances = allocations
    numbers = np.array([len(set(each)) for each in z])
    assert few.occupied.probabilities == pytest.approx(np.bincount(numbers, chances)[1:], abs=0.03)
    together = np.tensordot(chances, z[:, :, None] == z[:, None, :], 1)
    np.testing.assert_allclose(few.co_clustering(), together, atol=0.03)


def test_the_partition_has_the_least_binder_loss(few, allocations):
    z, together = allocations[0], few.co_clustering().to_numpy()

    def loss(clusters):
        return abs((clusters[..., :, None] == clusters[..., None, :]) - together).sum((-2, -1))

    assert loss(few.partition().to_numpy(int)) <= loss(z).min() + 1e-9


@pytest.mark.parametrize("columns", [1, 2])
def test_exchange_moves_keep_the_distribution(columns, monkeypatch):
    """Under a flat likelihood the posterior is the prior, whose draws are exact."""
    rng = np.random.default_rng(0)
    problem = prepare(zb.GaussianMixture(3), rng.normal(size=(30, columns)))
    spread = {"sigma^2": "InverseGamma(4, 3)"} if columns == 1 else {"cov": "InverseWishart(7, 4)"}
    given = stated_priors(problem.layout, {"w": "Dirichlet(1)", "mu": "Normal(0, 1)"} | spread)
    theta = zb.fit_em(problem.model, problem.data).theta
    priors, before = complete_priors(problem, theta, given), np.tile(theta, (4000, 1))
    for step in Sweep.of(priors, problem.sample).steps:
        step.apply(rng, before, np.zeros((4000, 3, 30)))
    monkeypatch.setattr("zipbayes.bayes.gibbs.exchange.loglik", lambda *_: np.zeros(4000))
    with np.errstate(all="ignore"):
        after = Exchange.of(priors, problem.sample, 40)(rng, before)[0]
    assert (after != before).any(1).mean() > 0.3
    for old, new in zip(before.T, after.T, strict=True):
        assert stats.ks_2samp(old, new).pvalue > 0.01


def test_a_spare_component_is_judged_and_compared_on_the_density(spare):
    posterior = spare.posterior
    assert (posterior.sampler, posterior.converged, posterior.identified) == ("gibbs", True, False)
    assert "on the fitted density" in spare.sentence
    assert spare.to_dict()["comparison"]["subject"] == "density"
    truth = (stats.norm.pdf([0, 2.5, 5]) + stats.norm.pdf([0, 2.5, 5], 5)) / 2
    np.testing.assert_allclose(posterior.density([0, 2.5, 5]), truth, atol=0.035)
    hidden = sorted(set(posterior.parameters) - set(posterior.meaningful))
    assert len(hidden) >= 3
    assert spare.table.loc[hidden, ["mean", "shift"]].isna().all(axis=None)
    assert all(row[4] == "–" for row in spare.estimate_grid().rows if row[0] in hidden)
    assert spare.occupancy.bic.idxmin() == 2


def test_its_report_leads_with_the_densities_and_opens_again(spare, tmp_path):
    page = (spare.save(tmp_path / "saved") / "report.md").read_text("utf-8")
    assert page.index("posterior-vs-mle.png") < page.index("| Parameter")
    assert "occupied.png" in page
    assert zb.load(tmp_path / "saved").to_dict() == spare.to_dict()


def test_a_stuck_chain_is_unreliable_even_on_the_density(spare):
    draws = spare.posterior.draws.copy()
    draws[0][:, spare.problem.layout.find("mu")] += 0.3
    stuck = replace(spare, posterior=replace(spare.posterior, draws=draws))
    assert (stuck.posterior.identified, stuck.verdict) == (False, "unreliable")
    assert "multimodal" in [finding.code for finding in stuck.posterior.findings]


def test_a_prior_that_rules_out_the_data_is_blamed():
    priors = {"sigma^2": "InverseGamma(200, 2000)"}
    result = zb.compare(zb.GaussianMixture(3), PAIR, priors=priors)
    assert (result.posterior.identified, result.verdict) == (False, "differ")
    assert "prior-driven" in [finding.code for finding in result.findings]


def test_a_sparse_prior_empties_the_components_that_are_not_needed():
    model = zb.GaussianMixture(8, sd="shared")
    posterior = zb.fit_bayes(model, PAIR[::4], priors={"w": "Dirichlet(0.01)"}, sampler="gibbs")
    assert posterior.converged
    assert np.argmax(posterior.occupied.probabilities) + 1 == 2


def test_a_chance_spike_does_not_set_the_default_prior():
    problem = prepare(zb.GaussianMixture(3), PAIR)
    values = {"w[1]": 0.49, "w[2]": 0.01, "mu[1]": 0, "mu[2]": 0.3, "mu[3]": 5, "sigma": 1}
    theta = problem.layout.complete(values | {"sigma[2]": 0.01})
    assert "beta=1)" in complete_priors(problem, theta, {}).describe()["sigma[2]"]


def test_a_real_narrow_cluster_keeps_its_shape_under_the_default_prior():
    rng = np.random.default_rng(0)
    thin = rng.normal(size=(200, 2)) @ [[1, 1], [0, 0.01]] + [9, 0]
    data = pd.DataFrame(np.r_[rng.normal(size=(200, 2)), thin], columns=["a", "b"])
    posterior = zb.fit_bayes(zb.GaussianMixture(2), data, sampler="gibbs")
    aa, ab, bb = (posterior.values(f"cov[2,{pair}]") for pair in ("a,a", "a,b", "b,b"))
    assert np.mean(aa - 2 * ab + bb) == pytest.approx(np.var(thin @ [1, -1]), rel=0.05)


def test_whole_bins_keep_the_count_mean_and_variance():
    sample = prepare(zb.GaussianMixture(1), normals((20_000, 3, 2))).sample
    binned = compress(sample, 64, whole=True)
    assert (binned.frequencies == binned.frequencies.round()).all()
    for power in range(3):
        exact = sample.values**power @ sample.frequencies
        assert binned.values**power @ binned.frequencies == pytest.approx(exact, rel=1e-5)
