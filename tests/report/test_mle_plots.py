"""Plots of an MLE that has no posterior."""

import numpy as np
import pytest
from matplotlib.colors import same_color

import zipbayes as zb
from zipbayes.report import plots
from zipbayes.report.plots.style import EM, POSTERIOR
from zipbayes.report.plots.surface import likelihood_drop

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MLE_CASES = [
    ("fit", "nests"),
    ("fit", "faithful"),
    ("fit", "owls"),
    ("rootogram", "nests"),
    ("rootogram", "owls"),
    ("memberships", "faithful"),
    ("pairs", "faithful_2d"),
    ("em_convergence", "nests"),
    ("residuals", "owls"),
    ("lines", "owls"),
    ("coefficients", "owls"),
    ("predicted_mean", "owls"),
]
POSTERIOR_PLOTS = sorted(set(plots.__all__) - {"joint", "selection", *dict(MLE_CASES)})


def get_lines(figure, color):
    lines = (line for ax in figure.axes for line in ax.lines)
    return [line for line in lines if same_color(line.get_color(), color)]


@pytest.mark.parametrize(("name", "case"), MLE_CASES)
def test_mle_plot_has_the_em_values_of_the_comparison_plot(name, case, request):
    result, plot = request.getfixturevalue(case), getattr(plots, name)
    figure, axis = plot(result.mle), 0 if name == "coefficients" else 1
    actual, expected = get_lines(figure, EM), get_lines(plot(result), EM)
    assert actual and not get_lines(figure, POSTERIOR)
    for line, expected_line in zip(actual, expected, strict=True):
        np.testing.assert_allclose(line.get_xydata()[:, axis], expected_line.get_xydata()[:, axis])


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_joint_axes_contain_the_99_percent_region(nests, level):
    mle = zb.fit_em(zb.ZIP(), nests.problem.data, level=level)
    (ax,) = plots.joint(mle).axes
    assert (mle.profile("w", ax.get_xlim()) < np.log(0.01)).all()
    assert (mle.profile("lambda", ax.get_ylim()) < np.log(0.01)).all()


def test_joint_contours_are_of_the_likelihood_at_a_boundary_mle():
    counts, frequencies = np.arange(6), [3, 40, 45, 30, 15, 5]
    mle = zb.fit_em(zb.ZIP(), counts, freq=frequencies)
    fixed = zb.fit_em(zb.ZIP(fixed={"w": 0.02, "lambda": 2.3}), counts, freq=frequencies)
    drop = likelihood_drop(mle, mle.problem.layout.estimated, np.array([[0.02, 2.3]]))
    assert mle.values["w"] == 0
    assert drop == pytest.approx(mle.loglik - fixed.loglik)
    assert plots.joint(mle).axes[0].collections


def test_coefficient_without_a_finite_mle_is_labelled(separated):
    (ax,) = plots.coefficients(separated.mle, "zero").axes
    assert [text.get_text() for text in ax.texts] == ["no finite MLE"]


def test_two_part_fit_reports_the_proportion_of_zeros():
    values = np.r_[np.zeros(20), np.random.default_rng(0).gamma(3, size=60)]
    (ax,) = plots.fit(zb.fit_em(zb.named_model("zero+gamma"), values)).axes
    assert ax.get_xlabel().endswith("zeros: data 25.0%, EM 25.0%)")


@pytest.mark.parametrize("name", POSTERIOR_PLOTS)
def test_posterior_plot_refuses_an_mle(nests, name):
    with pytest.raises(zb.InputError, match=f"{name} needs a posterior"):
        getattr(plots, name)(nests.mle)


@pytest.mark.parametrize("name", plots.__all__)
def test_plot_refuses_an_object_that_is_not_a_result(name):
    with pytest.raises(zb.InputError, match="type Mixture"):
        getattr(plots, name)(zb.ZIP())
