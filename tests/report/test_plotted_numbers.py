"""What the plots draw, against closed forms and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import zipbayes as zb
from zipbayes.data.sample import Design, Sample
from zipbayes.report.parts import parts
from zipbayes.report.plots import frequencies as binning
from zipbayes.report.plots.accumulation import refits
from zipbayes.report.plots.choice import chosen_indices
from zipbayes.report.plots.convergence import ascent
from zipbayes.report.plots.effects import effects
from zipbayes.report.plots.ellipses import ellipses
from zipbayes.report.plots.extent import extent
from zipbayes.report.plots.frequencies import frequencies
from zipbayes.report.plots.histogram import histogram
from zipbayes.report.plots.marginals import marginal
from zipbayes.report.plots.quantile_residuals import quantile_residuals
from zipbayes.report.plots.ranking import differences
from zipbayes.report.plots.surface import likelihood_drop
from zipbayes.report.plots.ticks import tick_labels
from zipbayes.report.plots.trends import typical_rows

EGGS = np.array([128, 28, 37, 38, 34, 21, 6, 5, 2, 1])


def zip_pmf(x, w, rate):
    return w * (x == 0) + (1 - w) * stats.poisson.pmf(x, rate)


def nests_loglik(w, rate):
    return EGGS @ np.log(zip_pmf(np.arange(10), w, rate))


def owl_parameters(owls, rows):
    count, zero = (
        owls.mle.theta[part.indices] @ rows.designs[part.part].matrix
        + rows.designs[part.part].offset
        for part in owls.problem.layout.regressions
    )
    return 1 / (1 + np.exp(-zero)), np.exp(count)


def curves(result, name):
    return marginal(result, result.problem.layout.find(name)[0], True)


def test_the_interpolated_profile_is_the_profile_likelihood(nests):
    def best_over_w(rate):
        return -optimize.minimize_scalar(lambda w: -nests_loglik(w, rate), bounds=(0, 1)).fun

    rates, drawn = (part[::25] for part in curves(nests, "lambda").likelihood)
    expected = np.exp([best_over_w(rate) + 522.7186416 for rate in rates])
    assert drawn == pytest.approx(expected, abs=0.005)


def test_the_prior_is_drawn_from_its_density(nests):
    rates, drawn = curves(nests, "lambda").prior
    assert drawn == pytest.approx(np.exp(-rates))


@pytest.mark.parametrize(("name", "mean"), [("w", 0.3983473), ("lambda", 3.0499871)])
def test_the_sampled_curve_follows_the_exact_one(nests, name, mean):
    drawn = curves(nests, name)
    x, exact = drawn.exact
    assert np.trapezoid(x * exact, x) / np.trapezoid(exact, x) == pytest.approx(mean, rel=1e-3)
    assert drawn.posterior[1] == pytest.approx(exact, abs=0.1 * exact.max())


def test_a_posterior_stays_high_against_its_boundary(boundary):
    drawn = curves(boundary, "w")
    assert drawn.window[0] == 0
    assert drawn.posterior[1][0] > 0.75 * drawn.exact[1][0]


def test_under_separation_the_likelihood_rises_to_a_plateau(separated):
    _, likelihood = curves(separated, "zero[satiated]").likelihood
    assert likelihood[0] < 0.05 and likelihood[-1] > 0.99


def test_the_contours_of_two_parameters_are_of_the_likelihood_itself(nests):
    points = np.array([[0.3, 2.8], [0.45, 3.4], [0.35, 3.3]])
    expected = [-522.7186416 - nests_loglik(*point) for point in points]
    assert likelihood_drop(nests, nests.problem.layout.estimated, points) == pytest.approx(expected)


def test_other_parameters_follow_the_ridge(faithful):
    held = {"mu[1]": 55.3, "sigma[1]": 6.4}
    best = zb.fit_em(faithful.problem.model.fix(held), faithful.problem.data)
    pair = [faithful.problem.layout.find(name)[0] for name in held]
    drop = likelihood_drop(faithful, pair, np.array([list(held.values())]))
    assert drop == pytest.approx(faithful.mle.loglik - best.loglik, rel=0.02)


def test_em_rises_from_the_textbook_start(nests):
    logliks, best = ascent(nests.mle)
    assert logliks[0] == pytest.approx(nests_loglik(0.5, EGGS @ np.arange(10) / 300))
    assert [logliks[-1], best] == pytest.approx([-522.7186416] * 2)


def test_expected_frequencies_of_the_nests(nests):
    table, x = frequencies(nests), np.arange(10)
    assert table.observed.tolist() == [*EGGS, 0]
    assert table.em[:10] == pytest.approx(300 * zip_pmf(x, 0.3986136, 3.0651397), rel=1e-5)
    assert table.poisson[:10] == pytest.approx(300 * stats.poisson.pmf(x, EGGS @ x / 300))
    assert table.posterior == pytest.approx(table.em, abs=1)
    assert table.em.sum() == pytest.approx(300)


def test_huge_counts_share_a_few_bins(billions):
    table, values = frequencies(billions), billions.mle.values
    edges = np.r_[0, table.lasts + 1, np.inf]
    assert len(table.lasts) < 50
    assert table.observed == pytest.approx(
        np.histogram(billions.problem.data.rows.values, edges)[0]
    )
    expected = 200 * (1 - values["w"]) * np.diff(stats.poisson.cdf(edges[1:] - 1, values["lambda"]))
    assert table.em[1:] == pytest.approx(expected, abs=0.01)


def test_a_regression_expects_the_sum_over_its_rows(owls):
    table, (w, rate) = frequencies(owls), owl_parameters(owls, owls.problem.data.rows)
    expected = [zip_pmf(count, w, rate).sum() for count in range(20)]
    assert table.em[:20] == pytest.approx(expected)
    assert table.posterior[:20] == pytest.approx(expected, rel=0.1)


def test_a_large_regression_is_simulated_on_every_row(owls, monkeypatch):
    exact = frequencies(owls)
    monkeypatch.setattr(binning, "EXACT_CELLS", 0)
    monkeypatch.setattr(binning, "SIMULATED", 100_000)
    simulated = frequencies(owls)
    assert simulated.observed.sum() == owls.problem.data.n
    assert np.sqrt(simulated.em) == pytest.approx(np.sqrt(exact.em), abs=0.15)


def test_shared_bins_are_equally_wide_from_the_first():
    lasts, width = binning._bins(Sample.at(np.arange(200.0)))
    assert width > 1 and lasts[0] == 0 and set(np.diff(lasts)) == {width}


def test_a_line_follows_a_covariate_s_square_but_not_the_noise_of_another():
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 400))
    design = Design(np.array([np.ones(400), x, x**2, 2 * x + other]), np.zeros(400))
    grid, rows = typical_rows(Sample(x, np.ones(400), {"part": design}), x)
    trend = np.polyval(np.polyfit(x, design.matrix[3], 1), grid)
    assert rows.designs["part"].matrix[1:] == pytest.approx(np.array([grid, grid**2, trend]))


def test_each_residual_lies_within_its_count_s_step(owls):
    rows, residuals = quantile_residuals(owls, 0)
    w, rate = owl_parameters(owls, rows)
    through = w + (1 - w) * stats.poisson.cdf(rows.values, rate)
    place = (through - stats.norm.cdf(residuals)) / zip_pmf(rows.values, w, rate)
    assert len(rows) == owls.problem.data.n
    assert stats.kstest(place[np.abs(residuals) < 4], "uniform").pvalue > 0.01
    assert (quantile_residuals(owls, 0)[1] == residuals).all()
    assert (quantile_residuals(owls, 1)[1] != residuals).any()


def test_measured_terms_are_drawn_per_sd(owls):
    drawn, values = dict(effects(owls, parts(owls.problem.layout)["count"])), owls.mle.values
    sd = pd.read_csv(zb.bundled("owls.csv")).arrival.std(ddof=0)
    assert list(drawn) == ["satiated", "male", "arrival (per sd)"]
    assert drawn["male"][0, 1] == values["count[male]"]
    assert drawn["arrival (per sd)"][0, 1] == pytest.approx(sd * values["count[arrival]"])


def test_a_histogram_of_whole_minutes_has_whole_bins_and_unit_area(faithful):
    data, values = histogram(faithful), faithful.mle.values
    assert data.edges % 1 == pytest.approx(0.5)
    assert data.heights @ np.diff(data.edges) == pytest.approx(1)
    first = values["w[1]"] * stats.norm.pdf(data.grid, values["mu[1]"], values["sigma[1]"])
    assert data.components(faithful.problem.layout, faithful.mle.theta)[0] == pytest.approx(first)


def test_only_a_wild_value_is_left_off_the_axis():
    values = np.arange(100.0)
    assert extent(np.r_[values, 150], np.ones(101)) == (0, 150)
    assert extent(np.r_[values, 1e6], np.ones(101)) == (0, 99)


def test_an_ellipse_holds_its_share_of_the_component(faithful_2d):
    values, (a, b) = faithful_2d.mle.values, faithful_2d.problem.data.columns
    cov = [
        [values[f"cov[2,{i},{j}]"] for i, j in row] for row in ([(a, a), (a, b)], [(a, b), (b, b)])
    ]
    outline = ellipses(faithful_2d.problem, faithful_2d.mle.theta, [0, 1], 0.9)[1]
    centred = outline.T - [values[f"mu[2,{a}]"], values[f"mu[2,{b}]"]]
    distances = np.vecdot(centred @ np.linalg.inv(cov), centred)
    assert distances == pytest.approx(stats.chi2.ppf(0.9, 2))


def test_subsamples_keep_the_priors_and_their_gap_is_wider(pulled):
    fits = refits(pulled, [10], seed=0)
    assert {size: fit.problem.data.n for size, fit in fits.items()} == {10: 10, 30: 30}
    assert fits[10].posterior.priors.describe() == pulled.posterior.priors.describe()
    assert fits[10].gaps["lambda"].shift < fits[30].gaps["lambda"].shift < -1


def test_differences_from_the_best_model():
    models = [zb.GaussianMixture(k, sd="shared") for k in (1, 2, 3)]
    ranking = zb.select(models, pd.read_csv(zb.bundled("galaxies.csv")))
    expected = np.array([489.49, 478.33, 451.14]) - 451.14
    assert differences(ranking, "bic") == pytest.approx(expected, abs=0.02)


def test_of_many_parameters_the_least_settled_are_shown(pulled, separated):
    def names(result, most):
        return [result.problem.layout.names[row] for row in chosen_indices(result, None, most)]

    assert names(pulled, 1) == ["lambda"]
    assert names(separated, 2) == ["zero[Intercept]", "zero[satiated]"]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([-0.1, 1e-17, 0.1], ["−0.1", "0", "0.1"]),
        ([0.15, 0.25], ["0.15", "0.25"]),
        ([5.4e-6, 5.5e-6], ["5.4e−6", "5.5e−6"]),
        ([1e9 + 54, 1e9 + 56], ["1000000054", "1000000056"]),
        ([0, 5e10, 1e11], ["0", "5.0e10", "1.0e11"]),
    ],
)
def test_tick_labels_carry_their_whole_value(values, labels):
    assert tick_labels(values) == labels
