"""What an assignment may ask, and of which models. Right values are worked out here."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zipbayes as zb

WAITING = np.loadtxt(zb.bundled("faithful.csv"), delimiter=",", skiprows=1)[:, 1]
NAMES = ["w[1]", "mu[1]", "mu[2]", "sigma[1]", "sigma[2]"]


@pytest.fixture
def assignment(tmp_path):
    def assignment(text, *names):
        questions = "".join(f'\n[[questions]]\nname = "{name}"\n' for name in names)
        (tmp_path / "a.toml").write_text(f"format = 1\n{text}{questions}")
        return tmp_path / "a.toml"

    return assignment


def codes(result):
    return [cause.code for cause in result.causes]


def two_normals(start, bug=None, steps=None, x=WAITING):
    """A student's program, with the default rule: a row for the start and for each step."""
    rows, last_q = [start], np.inf
    w, mu, sd = np.array([start[0], 1 - start[0]]), np.array(start[1:3]), np.array(start[3:])
    for _ in range(steps or 1000):
        v = (1 if bug == "missing-weights" else w) * stats.norm.pdf(x[:, None], mu, sd)
        v /= v.sum(1, keepdims=True)
        w, mu = v.mean(0), x @ v / v.sum(0)
        sd = np.sqrt((v * (x[:, None] - mu) ** 2).sum(0) / (v.sum(0) - (bug == "n-minus-one")))
        rows.append([w[0], *mu, *sd])
        q = (v * (np.log(w) + stats.norm.logpdf(x[:, None], mu, sd))).sum()
        if not steps and abs(q - last_q) < 1e-5 * abs(q):
            break
        last_q = q
    return pd.DataFrame(rows, columns=NAMES)


def test_right_programs_pass_from_any_start(assignment):
    rng = np.random.default_rng(3)
    starts = np.c_[rng.uniform([0.2, 45, 70], [0.8, 65, 95], (30, 3)), rng.uniform(3, 14, (30, 2))]
    answers = pd.DataFrame([two_normals(list(start)).iloc[-1] for start in starts]).round(2)
    assert answers["mu[1]"].nunique() > 2
    grades = zb.grade(
        assignment('model = "gaussian"', *NAMES), answers.assign(id=range(30)), data=WAITING
    )
    assert grades.table["score"].tolist() == [5] * 30


@pytest.mark.parametrize(
    "answers", [(0.39, 55.23, 80.7, 6.39, 6.36), (0.36, 54.2, 80.6, 5.5, 5.87)]
)
def test_a_near_miss_keeps_its_component_and_gets_no_cause(assignment, answers):
    named = dict(zip(NAMES, answers, strict=True))
    result = zb.check(assignment('model = "gaussian"', *NAMES), named, data=WAITING)
    assert result.answers["mu[1]"].verdict == "wrong"
    assert result.answers["mu[1]"].expected == pytest.approx(54.615, abs=0.03)
    assert not result.causes


@pytest.mark.parametrize("bug", ["missing-weights", "n-minus-one"])
def test_bugs_in_a_normal_mixture(assignment, bug):
    start = '\nem.start = { "w[1]" = 0.5, "mu[1]" = 50, "mu[2]" = 80, sigma = 5 }'
    answers = two_normals([0.5, 50, 80, 5, 5], bug).iloc[-1].round(3).to_dict()
    result = zb.check(assignment(f'model = "gaussian"{start}', *NAMES), answers, data=WAITING)
    assert codes(result) == [bug]


def test_the_freedom_of_any_start_does_not_hide_a_small_bug(assignment):
    answers = two_normals([0.5, 50, 80, 5, 5], "n-minus-one").iloc[-1].round(3).to_dict()
    result = zb.check(assignment('model = "gaussian"', *NAMES), answers, data=WAITING)
    assert (result.correct, codes(result)) == (False, ["n-minus-one"])


def test_one_normal_has_n_minus_one_and_no_fault_of_em(assignment):
    one = assignment('model = { name = "gaussian", k = 1 }', "sigma")
    assert codes(zb.check(one, {"sigma": round(WAITING.std(ddof=1), 4)}, data=WAITING)) == [
        "n-minus-one"
    ]


@pytest.mark.parametrize(("bug", "places"), [(None, 2), (None, 6), ("missing-weights", 4)])
def test_iterates_may_have_their_own_start(assignment, bug, places):
    table = two_normals([0.3, 60, 70, 9, 11], bug, steps=6).round(places)
    result = zb.check(assignment('model = "gaussian"', *NAMES), iterates=table, data=WAITING)
    assert (result.correct, result.iterates.own_start) == (bug is None, True)
    assert codes(result) == ([bug] if bug else [])
    assert bug is None or result.iterates.departure.step == 1


def test_an_unnumbered_starting_row_is_step_0():
    table = pd.DataFrame({"w": ["0.5", "0.3684", "0.3356"], "lambda": [1.8433, 2.9183, 2.7744]})
    assert zb.check("zip-em", iterates=table).iterates.departure.step == 2


def test_standard_errors_and_either_wald_interval(assignment):
    path = assignment("""model = "poisson"
level = 0.9
questions = [
  { name = "se", quantity = "lambda", statistic = "se", decimals = 3 },
  { name = "upper", quantity = "lambda", statistic = "upper" },
]""")
    x = [0, 3, 1, 4, 2, 2, 7, 5]
    mean, se, z = 3, (3 / 8) ** 0.5, stats.norm.ppf(0.95)
    for upper in (mean + z * se, mean * np.exp(z * se / mean)):
        assert zb.check(path, {"se": se, "upper": upper}, data=x).correct
    assert not zb.check(path, {"se": se, "upper": mean + 2.5 * se}, data=x).correct
    assert codes(zb.check(path, {"se": se**2, "upper": mean + z * se}, data=x)) == [
        "variance-for-sd"
    ]


def test_an_mle_beside_a_posteriors_mean_sd_and_ends(assignment, counts):
    path = assignment("""model = "zip"
em.stop = "loglik"
posterior = { effective_draws = 2500, priors = { w = "Beta(1, 1)", lambda = "Exponential(1)" } }
questions = [
  { name = "ml", quantity = "lambda", method = "em", decimals = 3 },
  { name = "mean", quantity = "lambda", decimals = 3 },
  { name = "sd", quantity = "lambda", statistic = "sd", decimals = 3 },
  { name = "upper", quantity = "lambda", statistic = "upper", decimals = 3 },
  { name = "lower", quantity = "w", statistic = "lower", decimals = 3 },
]""")
    w, rate = np.linspace(0.0005, 0.9995, 1000)[:, None], np.linspace(1, 4, 1500)
    zeros = np.sum(counts == 0)
    loglik = zeros * np.log(w + (1 - w) * np.exp(-rate)) + counts.sum() * np.log(rate)
    loglik += (len(counts) - zeros) * (np.log1p(-w) - rate)
    mass = np.exp(loglik - rate - loglik.max())
    of_w, of_rate = mass.sum(1) / mass.sum(), mass.sum(0) / mass.sum()
    mean = of_rate @ rate
    right = {
        "ml": rate[loglik.max(0).argmax()],
        "mean": mean,
        "sd": np.sqrt(of_rate @ (rate - mean) ** 2),
        "upper": np.interp(0.975, of_rate.cumsum() - of_rate / 2, rate),
        "lower": np.interp(0.025, of_w.cumsum() - of_w / 2, w[:, 0]),
    }
    answers = zb.check(path, right, data=counts).answers
    for name, value in right.items():
        assert answers[name].expected == pytest.approx(value, abs=2e-3 if name == "ml" else 2e-4)
    # A normal sample's sd errs by sd / √(2n), and its 97.5% point by 2.67 sd / √n.
    for name, factor in {"mean": 1, "sd": 0.707, "upper": 2.67}.items():
        assert answers[name].tolerance == pytest.approx(4 * factor * right["sd"] / 50, rel=0.2)
    swapped = np.interp(0.025, (of_w[::-1].cumsum() - of_w[::-1] / 2), w[:, 0])
    assert codes(zb.check(path, {"lower": swapped}, data=counts)) == ["swapped-weight"]


def test_two_coins_with_a_column_of_trials(assignment, tmp_path):
    (tmp_path / "coins.csv").write_text("heads,tosses\n5,10\n9,10\n8,10\n4,10\n7,10\n")
    path = assignment(
        """data.file = "coins.csv"
model = { name = "binomial", k = 2, trials = "tosses", fixed = { "w[1]" = 0.5 } }
em = { start = { "p[1]" = 0.6, "p[2]" = 0.5 }, steps = 1 }""",
        "p[1]",
        "p[2]",
    )
    assert zb.check(path, {"p1": 0.71, "p2": 0.58}).correct  # Do and Batzoglou (2008)
    assert codes(zb.check(path, {"p1": 0.80, "p2": 0.52})) == ["extra-steps"]


def test_known_classes(assignment, tmp_path):
    (tmp_path / "d.csv").write_text("x,kind\n1,a\n2,a\n3,a\n7,b\n9,b\n")
    path = assignment(
        'data.file = "d.csv"\nmodel = { name = "poisson", labels = "kind" }', "lambda[b]"
    )
    assert zb.check(path, {"lambda[b]": 8}).correct
    assert not zb.check(path, {"lambda[b]": 2}).correct


def test_a_regression_and_a_simpler_one(assignment):
    path = assignment("""data.bundled = "faithful.csv"
model = { name = "gaussian", k = 1, formula = "waiting ~ eruptions" }
[[questions]]
name = "slope"
quantity = "mu[eruptions]"
[[questions]]
name = "null"
quantity = "loglik"
model = { name = "gaussian", k = 1, formula = "waiting ~ 1" }""")
    slope = np.polyfit(pd.read_csv(zb.bundled("faithful.csv"))["eruptions"], WAITING, 1)[0]
    null = stats.norm.logpdf(WAITING, WAITING.mean(), WAITING.std()).sum()
    assert zb.check(path, {"slope": slope, "null": null}).correct
    assert zb.check(path, {"slope": slope + 0.1, "null": null}).score == 1


def test_in_a_hurdle_the_share_of_zeros_is_right(assignment, counts):
    path = assignment('model = "hurdle"', "w")
    assert zb.check(path, {"w": np.mean(counts == 0)}, data=counts).correct
    assert codes(zb.check(path, {"w": np.mean(counts > 0)}, data=counts)) == ["swapped-weight"]


def test_expressions_of_the_mle_in_either_order_of_the_components(assignment):
    file = assignment(
        'model = "gaussian"\n'
        "questions = [\n"
        '  { name = "mean", decimals = 3 },\n'
        '  { name = "mean_se", quantity = "mean", statistic = "se" },\n'
        '  { name = "mu[1]", decimals = 0 },\n'
        '  { name = "short", quantity = "membership(1, 62)" },\n'
        "]\n"
    )
    w, *mu, first_sd, second_sd = two_normals([0.5, 50, 80, 5, 5], steps=200).iloc[-1]
    terms = [w, 1 - w] * stats.norm.pdf(62, mu, [first_sd, second_sd])
    shared = {"mean": WAITING.mean(), "mean_se": WAITING.std() / len(WAITING) ** 0.5}
    for own, member in [(0, 0), (1, 1), (0, 1)]:
        answers = shared | {"mu1": mu[own], "short": terms[member] / terms.sum()}
        assert zb.check(file, answers, data=WAITING).score == (4 if own == member else 3)


@pytest.mark.parametrize("model", ["zip", "poisson"])
def test_expressions_of_the_posterior(assignment, model):
    """With no zeros, lambda ~ Gamma(1 + Σx, 1 + n) and w ~ Beta(1, 1 + n), independently."""
    x, n = np.array([2, 3, 4, 7] * 5), 20
    priors = 'lambda = "Exponential(1)"' + (', w = "Beta(1, 1)"' if model == "zip" else "")
    file = assignment(
        f'model = "{model}"\n'
        f"posterior = {{ effective_draws = 500, priors = {{ {priors} }} }}\n"
        "questions = [\n"
        '  { name = "mean" },\n'
        '  { name = "top", quantity = "log(lambda)", statistic = "upper" },\n'
        "]\n"
    )
    rate = stats.gamma(1 + x.sum(), scale=1 / (1 + n))
    mean = rate.mean() * ((1 + n) / (2 + n) if model == "zip" else 1)
    result = zb.check(file, {"mean": mean, "top": np.log(rate.ppf(0.9))}, data=x)
    assert [answer.verdict for answer in result.answers.values()] == ["correct", "wrong"]
    assert result.answers["top"].expected == pytest.approx(np.log(rate.ppf(0.975)), abs=0.01)
    assert codes(zb.check(file, {"mean": x.mean()}, data=x)).count("mle-for-posterior") == 1
