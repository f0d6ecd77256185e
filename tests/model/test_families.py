"""The contract that every family keeps, against SciPy and PyMC."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit

import zipbayes as zb
from zipbayes.bayes import graph
from zipbayes.bayes.priors.defaults import complete_priors
from zipbayes.data.sample import Sample
from zipbayes.families import FAMILIES, Family, Ties
from zipbayes.model.information import expand
from zipbayes.model.likelihood import cdf, component_moments, log_joint, loglik
from zipbayes.model.problem import bind


def two_columns(p):
    a, b = (p.get(f"cov[{c},{c}]", p.get("cov")) for c in ("x1", "x2"))
    both = p.get("cov[x1,x2]", 0)
    return stats.multivariate_normal([p["mu[x1]"], p["mu[x2]"]], [[a, both], [both, b]])


def negative_binomial(p):
    return stats.nbinom(p["size"], p["size"] / (p["size"] + p["mu"]))


class Truncated:
    """SciPy's count distribution, given that the count is not zero."""

    def __init__(self, whole):
        self.whole, self.share = whole, whole.sf(0)

    def logpmf(self, x):
        return self.whole.logpmf(x) - np.log(self.share)

    def cdf(self, x):
        return (1 - self.whole.sf(x) / self.share).clip(0)

    def mean(self):
        return self.whole.mean() / self.share

    def var(self):
        return self.whole.moment(2) / self.share - self.mean() ** 2

    def rvs(self, size, random_state):
        return self.whole.isf(random_state.random(size) * self.share)


MEANS = {"mu[x1]": (0, 4), "mu[x2]": (1, -3)}
VARIANCES = {"cov[x1,x1]": (1, 2), "cov[x2,x2]": (0.5, 3)}
# The family, each parameter's values in two components, and SciPy's distribution.
CASES = {
    "poisson": (zb.Poisson(), {"lambda": (2, 9)}, lambda p: stats.poisson(p["lambda"])),
    "negbin": (
        zb.NegativeBinomial(),
        {"mu": (8, 90), "size": (0.7, 6)},
        negative_binomial,
    ),
    "truncated-poisson": (
        zb.TruncatedPoisson(),
        {"lambda": (1.5, 9)},
        lambda p: Truncated(stats.poisson(p["lambda"])),
    ),
    "truncated-negbin": (
        zb.TruncatedNegativeBinomial(),
        {"mu": (5, 90), "size": (1.5, 9)},
        lambda p: Truncated(negative_binomial(p)),
    ),
    "binomial": (zb.Binomial(12), {"p": (0.2, 0.7)}, lambda p: stats.binom(12, p["p"])),
    "gamma": (
        zb.Gamma(),
        {"mu": (2, 14), "shape": (2, 15)},
        lambda p: stats.gamma(p["shape"], scale=p["mu"] / p["shape"]),
    ),
    "student": (
        zb.StudentT(),
        {"mu": (-1, 9), "sigma": (0.6, 2), "nu": (3.5, 3.5)},
        lambda p: stats.t(p["nu"], p["mu"], p["sigma"]),
    ),
    "gaussian": (
        zb.Gaussian(),
        {"mu": (-1, 5), "sigma": (0.6, 2)},
        lambda p: stats.norm(p["mu"], p["sigma"]),
    ),
    "lognormal": (
        zb.LogNormal(),
        {"mu": (0, 2), "sigma": (0.2, 0.6)},
        lambda p: stats.lognorm(p["sigma"], scale=np.exp(p["mu"])),
    ),
    "exponential": (
        zb.Exponential(),
        {"lambda": (6, 0.3)},
        lambda p: stats.expon(0, 1 / p["lambda"]),
    ),
    "full": (zb.Gaussian("full"), MEANS | VARIANCES | {"cov[x1,x2]": (0.4, -1)}, two_columns),
    "diag": (zb.Gaussian("diag"), MEANS | VARIANCES, two_columns),
    "spherical": (zb.Gaussian("spherical"), MEANS | {"cov": (1, 3)}, two_columns),
}
SHARE = 0.35


def numbered(name, j):
    if name == "nu":  # the components always share it
        return name
    base, _, rest = name.partition("[")
    return f"{base}[{j + 1}{',' + rest if rest else ']'}"


def truth(case):
    values = CASES[case][1].items()
    return {"w[1]": SHARE} | {numbered(name, j): pair[j] for name, pair in values for j in (0, 1)}


def sample(case, n=300, shared=(), **_):
    columns = ["x1", "x2"] if CASES[case][2] is two_columns else ["x"]
    model = zb.Mixture([CASES[case][0]] * 2)
    values = truth(case)
    for name, pair in CASES[case][1].items():
        if name.partition("[")[0] in shared:
            values[numbered(name, 1)] = pair[0]
    return zb.simulate(model, values, n, seed=4, columns=columns).to_numpy()


def peers(case, values):
    """SciPy's two components. A shared parameter has no number."""
    _, names, peer = CASES[case]
    return [peer({n: values.get(numbered(n, j), values.get(n)) for n in names}) for j in (0, 1)]


def peer_joint(case, values, x):
    logs = [d.logpmf(x) if hasattr(d, "logpmf") else d.logpdf(x) for d in peers(case, values)]
    return np.log([[values["w[1]"]], [1 - values["w[1]"]]]) + logs


def peer_loglik(case, values, x):
    return np.logaddexp(*peer_joint(case, values, x)).sum()


def bindings():
    for case, (_, names, _) in CASES.items():
        yield pytest.param(case, {}, id=f"{case}-free")
        for name, pair in names.items():
            if not (case == "full" and name.startswith("cov")):
                fixed = {numbered(name, 0): pair[0]}
                yield pytest.param(case, {"fixed": fixed}, id=f"{case}-fixed-{name}")
        for base in sorted({name.partition("[")[0].replace("cov", "sigma") for name in names}):
            if len(names) > 1:  # with its only parameter shared, a mixture is no mixture
                yield pytest.param(case, {"shared": [base]}, id=f"{case}-shared-{base}")
    whole = {name: value for name, value in truth("full").items() if name.startswith("cov[1")}
    yield pytest.param("full", {"fixed": whole}, id="full-fixed-cov")


def test_every_family_is_covered():
    assert set(FAMILIES) - {"zero"} <= set(CASES)


@pytest.mark.parametrize("case", CASES)
def test_density_moments_and_draws_match_scipy(case):
    x = sample(case, 20_000)
    problem = bind(zb.Mixture([CASES[case][0]] * 2), x)
    theta = problem.layout.complete(truth(case))
    ours = log_joint(problem.layout, theta, problem.data.rows)
    np.testing.assert_allclose(ours, peer_joint(case, truth(case), x), rtol=1e-9)

    means, covariances = component_moments(problem.layout, theta, problem.sample, exact=True)
    for j, peer in enumerate(peers(case, truth(case))):
        mean, cov = (peer.mean, peer.cov) if x.ndim > 1 else (peer.mean(), peer.var())
        np.testing.assert_allclose(means[j, 0], mean)
        np.testing.assert_allclose(covariances[j, 0], cov)

    rng = np.random.default_rng(0)
    first, second = peers(case, truth(case))
    theirs = np.concatenate(
        [first.rvs(7000, random_state=rng), second.rvs(13_000, random_state=rng)]
    )
    assert (
        stats.ks_2samp(
            x.T if x.ndim == 1 else x @ [1, 2], theirs if x.ndim == 1 else theirs @ [1, 2]
        ).pvalue
        > 0.001
    )


UNIVARIATE = [case for case, (_, _, peer) in CASES.items() if peer is not two_columns]


@pytest.mark.parametrize("case", UNIVARIATE)
def test_the_distribution_function_matches_scipy(case):
    problem = bind(zb.Mixture([CASES[case][0]] * 2), sample(case))
    x = np.r_[-3, 0, 0.5, 1, problem.sample.values, 1e4]
    first, second = peers(case, truth(case))
    ours = cdf(problem.layout, problem.layout.complete(truth(case)), Sample.at(x))
    np.testing.assert_allclose(ours, SHARE * first.cdf(x) + (1 - SHARE) * second.cdf(x), atol=1e-12)


@pytest.mark.parametrize("case", UNIVARIATE)
def test_the_default_derivatives_and_update_agree_with_the_exact_ones(case):
    family, values, _ = CASES[case]
    x, params = sample(case), [np.array([[pair[1]]], float) for pair in values.values()]
    params += family.known({})
    for ours, default in zip(
        family.derivatives(x, params), Family.derivatives(family, x, params), strict=True
    ):
        leaves = [
            np.hstack(
                [
                    np.ravel(leaf + 0 * x)
                    for part in tree
                    for leaf in (part if isinstance(part, list) else [part])
                ]
            )
            for tree in (ours, default)
        ]
        np.testing.assert_allclose(*leaves, rtol=1e-3, atol=1e-3)

    best = zb.fit_em(zb.Mixture([family]), x).values
    counts, ties = np.ones((1, len(x))), Ties.none(1, len(values))
    for _ in range(40):
        params[: len(values)] = Family.update(family, x, counts, params, ties)
    assert [param.item() for param in params[: len(values)]] == pytest.approx(
        list(best.values()), rel=2e-3
    )


def assert_is_a_maximum_with_its_curvature(mle, peer_loglik):
    """`peer_loglik` takes the values by name."""
    assert mle.converged
    assert mle.loglik == pytest.approx(peer_loglik(mle.values), abs=1e-6)
    free = [n for n, row in mle.parameters.items() if row.interval != "fixed" and n != "w[2]"]
    assert len(free) == mle.n_params
    centre, se = (
        np.array([getattr(mle.parameters[n], key) for n in free]) for key in ("estimate", "se")
    )

    def at(z):
        return peer_loglik(mle.values | dict(zip(free, centre + se * z, strict=True)))

    steps = 1e-3 * np.eye(len(free))
    assert np.abs([at(s) - at(-s) for s in steps]).max() / 2e-3 < 1e-3
    hessian = np.zeros(steps.shape)
    for (i, a), (j, b) in combinations_with_replacement(enumerate(steps), 2):
        hessian[i, j] = hessian[j, i] = at(a + b) - at(a - b) - at(b - a) + at(-a - b)
    np.testing.assert_allclose(np.linalg.inv(-hessian / 4e-6).diagonal(), 1, rtol=5e-3)


@pytest.mark.parametrize("case", UNIVARIATE)
def test_a_regressed_parameter_and_regressed_weights_keep_the_contract(case):
    family, values, _ = CASES[case]
    first, (lower, upper) = family.parameters[0], family.parameters[0].domain.value
    name = first.coefficient or first.name
    link, inverse = (
        (logit, expit) if upper == 1 else (np.log, np.exp) if lower == 0 else (float, np.array)
    )
    rng = np.random.default_rng(5)
    x, z = rng.normal(size=(2, 500))
    true = {
        numbered(n, j): pair[j] for n, pair in values.items() if n != first.name for j in (0, 1)
    }
    true |= {"w[2,Intercept]": 0.5, "w[2,z]": -1.0, f"{name}[1,x]": 0.3, f"{name}[2,x]": -0.2}
    true |= {f"{name}[{j + 1},Intercept]": link(values[first.name][j]) for j in (0, 1)}

    def model_at(v):
        regressed = [inverse(v[f"{name}[{j},Intercept]"] + v[f"{name}[{j},x]"] * x) for j in (1, 2)]
        components = peers(case, v | {numbered(first.name, j): regressed[j] for j in (0, 1)})
        return expit(v["w[2,Intercept]"] + v["w[2,z]"] * z), components

    def peer_loglik(v):
        second, components = model_at(v)
        logs = [d.logpmf(y) if hasattr(d, "logpmf") else d.logpdf(y) for d in components]
        return np.logaddexp(*(np.log([1 - second, second]) + logs)).sum()

    second, components = model_at(true)
    draws = [d.rvs(500, random_state=rng) for d in components]
    y = np.where(rng.random(500) < second, draws[1], draws[0])
    mle = zb.fit_em(zb.Mixture([family] * 2, formula="y ~ x | z"), {"y": y, "x": x, "z": z})
    assert mle.loglik > peer_loglik(true)
    assert_is_a_maximum_with_its_curvature(mle, peer_loglik)
    assert evaluate_in_pymc(mle.problem, mle.theta) == pytest.approx(mle.loglik)
    swapped = mle.problem.layout.relabel(mle.theta, np.array([1, 0]))
    assert peer_loglik(mle.problem.layout.named(swapped)) == pytest.approx(mle.loglik)


@pytest.mark.parametrize(("case", "binding"), list(bindings()))
def test_fit_is_a_maximum_of_scipys_likelihood_with_its_curvature(case, binding):
    x = sample(case, 600, **binding)
    mle = zb.fit_em(zb.Mixture([CASES[case][0]] * 2, **binding), x)
    assert binding.get("fixed", {}).items() <= mle.values.items()
    assert_is_a_maximum_with_its_curvature(mle, lambda values: peer_loglik(case, values, x))


@pytest.mark.parametrize(("case", "binding"), list(bindings()))
def test_the_mle_is_a_fixed_point_of_the_two_steps(case, binding):
    x, model = sample(case), zb.Mixture([CASES[case][0]] * 2, **binding)
    values = zb.fit_em(model, x).values
    assert zb.m_step(model, x, zb.e_step(model, x, values)) == pytest.approx(values, rel=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_weights_equal_repeated_rows(case):
    x, model = sample(case, 120), zb.Mixture([CASES[case][0]] * 2)
    freq = np.random.default_rng(1).integers(0, 4, len(x))
    problem = bind(model, x, freq)
    repeated = bind(model, np.repeat(x, freq, axis=0))
    theta, held = problem.layout.complete(truth(case)), problem.layout.held
    weighted, plain = (expand(p.layout, theta, p.data.rows, held) for p in (problem, repeated))
    assert weighted.loglik == pytest.approx(plain.loglik)
    np.testing.assert_allclose(weighted.information, plain.information, atol=1e-9)
    assert zb.fit_em(model, x, freq=freq).values == pytest.approx(
        zb.fit_em(model, repeated.data).values
    )


@pytest.mark.parametrize("case", CASES)
def test_information_on_many_rows_matches_differences_of_the_likelihood(case):
    problem = bind(zb.Mixture([CASES[case][0]] * 2), sample(case, 3000))
    layout, rows = problem.layout, problem.data.rows
    theta = layout.complete(truth(case))
    near = expand(layout, theta, rows, layout.held)
    moves = np.random.default_rng(2).normal(0, 0.02, (5, len(near.gradient)))
    up, down = (loglik(layout, theta + way * moves @ near.directions.T, rows) for way in (1, -1))
    np.testing.assert_allclose((up - down) / 2, moves @ near.gradient, atol=1e-5)
    bends = np.vecdot(moves @ near.information, moves)
    np.testing.assert_allclose(2 * near.loglik - up - down, bends, rtol=1e-4)


def evaluate_in_pymc(problem, theta):
    """The PyMC model's log-likelihood at theta, interpreted, since compiling is slow."""
    priors = complete_priors(problem, theta, {})
    model, _ = graph.build(priors, problem.sample)
    (likelihood,) = model.replace_rvs_by_values([model["likelihood"]])
    point = {
        variable: term.unconstrained(theta).reshape(term.shape)
        for variable, term in zip(model.value_vars, priors.terms, strict=True)
    }
    return likelihood.eval(point, mode="FAST_COMPILE")


@pytest.mark.parametrize(("case", "binding"), list(bindings()))
def test_pymc_computes_scipys_likelihood(case, binding):
    x = sample(case, 60)
    problem = bind(zb.Mixture([CASES[case][0]] * 2, **binding), x)
    values = {n: truth(case).get(n, truth(case).get(numbered(n, 0))) for n in problem.layout.names}
    values["w[2]"] = 1 - SHARE
    theta = problem.layout.complete(values)
    assert evaluate_in_pymc(problem, theta) == pytest.approx(peer_loglik(case, values, x))


@pytest.mark.parametrize("case", ["exponential", "gamma", "lognormal", "poisson"])
def test_the_density_is_zero_outside_the_support(case):
    layout = bind(zb.Mixture([CASES[case][0]] * 2), sample(case)).layout
    assert loglik(layout, layout.complete(truth(case)), Sample.at(np.array([-1.0]))) == -np.inf


def test_huge_counts_keep_their_precision():
    x = 1e15 + np.array([-3e7, 0, 5e7])
    assert zb.fit_em(zb.named_model("poisson"), x).loglik == pytest.approx(
        stats.norm(x.mean(), 1e15**0.5).logpdf(x).sum(), abs=1e-5
    )
    x = np.array([2e14, 1e15, 3e15])
    mle = zb.fit_em(zb.named_model("negbin", fixed={"size": 2}), x)
    assert mle.loglik == pytest.approx(stats.gamma(2, scale=7e14).logpdf(x).sum(), abs=1e-5)


def test_a_point_mass_and_a_density_are_kept_apart():
    x = np.array([0, 0, 0.5, 2])
    problem = bind(zb.Mixture([zb.Zero(), zb.Exponential()]), x)
    theta = problem.layout.complete({"w": 0.3, "lambda": 2})
    right = 2 * np.log(0.3) + (np.log(0.7) + stats.expon(scale=0.5).logpdf(x[2:])).sum()
    assert loglik(problem.layout, theta, problem.sample) == pytest.approx(right)
    assert evaluate_in_pymc(problem, theta) == pytest.approx(right)


def test_zero_and_lognormal_has_its_closed_form():
    x = np.r_[np.zeros(30), np.random.default_rng(2).lognormal(1, 0.5, 70)]
    logs = np.log(x[30:])
    mle = zb.fit_em(zb.named_model("zero+lognormal"), x)
    assert mle.values == pytest.approx({"w": 0.3, "mu": logs.mean(), "sigma": logs.std()})


def test_unlike_families_reach_scipys_optimum():
    rng = np.random.default_rng(3)
    x = np.r_[rng.exponential(1 / 3, 60), rng.lognormal(0.8, 0.4, 340)]

    def depth(p):
        density = p[0] * stats.expon.pdf(x, scale=1 / p[1])
        return -np.log(density + (1 - p[0]) * stats.lognorm.pdf(x, p[3], scale=np.exp(p[2]))).sum()

    best = optimize.minimize(depth, [0.15, 3, 0.8, 0.4], method="Nelder-Mead", tol=1e-9)
    mle = zb.fit_em(zb.Mixture([zb.Exponential(), zb.LogNormal()]), x)
    assert list(mle.values) == ["w", "lambda", "mu", "sigma"]
    assert list(mle.values.values()) == pytest.approx(best.x, rel=1e-4)
    assert evaluate_in_pymc(mle.problem, mle.theta) == pytest.approx(-best.fun)
