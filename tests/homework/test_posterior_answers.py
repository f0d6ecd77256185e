"""Right values come from quadrature on a grid."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from zipbayes.homework import check, grade

SAMPLED = """
format = 1
model = "zip"
questions = [{ name = "w", decimals = 3 }, { name = "lambda", decimals = 3 }]
posterior = { effective_draws = 650, priors = { w = "Beta(1, 1)", lambda = "HalfNormal(0.7)" } }
"""


def moments(x, log_prior):
    w, rate = np.meshgrid(np.linspace(0.001, 0.999, 400), np.linspace(0.5, 5, 400))
    zeros = np.sum(x == 0)
    loglik = zeros * np.log(w + (1 - w) * np.exp(-rate)) + x.sum() * np.log(rate)
    mass = softmax(loglik + (len(x) - zeros) * (np.log1p(-w) - rate) + log_prior(rate))
    means = {"w": np.sum(mass * w), "lambda": np.sum(mass * rate)}
    return means, np.sqrt(np.sum(mass * (rate - means["lambda"]) ** 2))


def codes(result):
    return [cause.code for cause in result.causes]


def test_the_exact_key_and_its_tolerance(counts):
    means, sd = moments(counts, lambda rate: -rate)
    result = check("zip-posterior", means, data=counts)
    assert result.correct
    assert result.answers["lambda"].expected == pytest.approx(means["lambda"], abs=1e-5)
    assert result.answers["lambda"].tolerance == pytest.approx(4 * sd / 3400**0.5 + 0.005, 1e-3)


@pytest.mark.parametrize(
    ("rate", "correct"), [("3.03", False), ("3.04", True), ("3.0589", True), ("3.07", False)]
)
def test_a_samplers_noise_is_allowed_and_no_more(rate, correct):
    assert check("zip-posterior", {"w": "0.40", "lambda": rate}).correct is correct


def test_exact_mistakes(counts):
    flat, _ = moments(counts, np.zeros_like)
    assert "wrong-prior" in codes(check("zip-posterior", flat, data=counts))
    assert codes(check("zip-posterior", {"w": 0.4, "lambda": 3.07}))[0] == "mle-for-posterior"
    # Gamma(553, scale=173), with all 128 zeros structural.
    runaway = {"w": 129 / 302, "lambda": 553 * 173}
    assert codes(check("zip-posterior", runaway)) == ["rate-for-scale"]


def test_a_sampled_key_is_sharp_and_its_draws_serve_the_mistakes(counts, tmp_path):
    (tmp_path / "sampled.toml").write_text(SAMPLED)
    means, _ = moments(counts, stats.halfnorm(scale=0.7).logpdf)
    flat, _ = moments(counts, np.zeros_like)
    rows = [{"id": "1", **means}, {"id": "2", **flat}]
    right, wrong = (s.check for s in grade(tmp_path / "sampled.toml", rows, data=counts).students)
    assert right.correct
    for name, answer in right.answers.items():
        assert abs(answer.expected - means[name]) < answer.tolerance / 4
    assert "wrong-prior" in codes(wrong)
