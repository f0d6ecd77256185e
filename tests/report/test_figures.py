"""The figures as pictures, and as objects that users go on to work with."""

import pickle
from io import BytesIO
from itertools import combinations

import matplotlib
import pandas as pd
import pytest
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import zipbayes as zb
from zipbayes.report import plots
from zipbayes.report.figures import exhibits

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Glyph")

CASES = ["boundary", "billions", "far", "tiny", "awkward", "separated"]


def assert_legible(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    texts = []
    for ax in filter(Axes.get_visible, figure.axes):
        assert ax.has_data()
        texts += [*ax.texts, *(ax.get_legend().texts if ax.get_legend() else ())]
        for which, axis in enumerate((ax.xaxis, ax.yaxis)):
            if axis.get_visible():
                low, high = sorted(axis.get_view_interval())
                ticks = [t for t in axis.get_ticklabels() if low <= t.get_position()[which] <= high]
                assert len(ticks) >= (1 if which else 2)
                texts += [*ticks, axis.label]
    boxes = [(t.get_text(), t.get_window_extent()) for t in texts if t.get_text()]
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.overlaps(b), (first, second)


def drawn_lines(figure, label):
    return [line for ax in figure.axes for line in ax.lines if line.get_label() == label]


@pytest.mark.parametrize("case", CASES)
def test_no_text_is_clipped_or_overlaps(case, request):
    result = request.getfixturevalue(case)
    for exhibit in exhibits(result):
        assert_legible(exhibit.draw(result))


def test_the_signature_marks_both_estimates_with_their_intervals(pulled):
    figure, row = plots.posterior_vs_mle(pulled, "λ"), pulled.table.loc["lambda"]
    (em,), (posterior,) = (drawn_lines(figure, label) for label in ("MLE", "Posterior mean"))
    assert list(em.get_xdata()) == list(row[["mle_lower", "mle", "mle_upper"]])
    assert list(posterior.get_xdata()) == list(row[["lower", "mean", "upper"]])
    assert drawn_lines(figure, "Exact")


def test_the_profile_can_be_left_out(nests):
    assert drawn_lines(nests.plot(), "Profile likelihood")
    assert not drawn_lines(plots.posterior_vs_mle(nests, profile=False), "Profile likelihood")


def test_separation_is_named_and_never_marked_as_an_estimate(separated):
    figure = plots.coefficients(separated, "zero")
    assert [text.get_text() for text in figure.axes[0].texts] == ["no finite MLE"]
    assert drawn_lines(figure, "MLE")[0].get_markevery() == []


def test_the_bars_of_a_shift_end_at_the_mode_and_at_the_mean(pulled):
    pull, skew = (
        bars.get_paths()[0] for bars in plots.shifts(pulled, "lambda").axes[0].collections
    )
    gap = pulled.gaps["lambda"]
    assert set(pull.vertices[:, 0]) == {0, gap.prior_pull}
    assert set(skew.vertices[:, 0]) == {gap.prior_pull, gap.shift}


def test_memberships_are_the_fit_s_own(faithful):
    x, drawn = drawn_lines(plots.memberships(faithful), "EM")[1].get_data()
    assert drawn == pytest.approx(faithful.mle.memberships(x)["p[2]"].to_numpy())


def test_dollar_signs_are_not_mathematics(awkward):
    assert plots.pairs(awkward).axes[0].get_xlabel() == r"<b>a|b \$x_1\$ 長"


def test_a_ranking_with_a_failed_model_and_vast_differences():
    models = [zb.named_model("poisson"), zb.named_model("negbin"), zb.ZIP(fixed={"w": 1})]
    figure = zb.select(models, pd.read_csv(zb.bundled("owls.csv")).calls).plot()
    assert_legible(figure)
    assert figure.axes[0].get_xscale() == "symlog"
    assert [text.get_position()[1] for text in figure.axes[0].texts] == [2]


def test_the_gap_by_size_ends_at_the_whole_sample(pulled):
    figure = plots.gap_by_size(pulled, "lambda", sizes=[8])
    assert_legible(figure)
    assert drawn_lines(figure, "MLE")[0].get_xydata()[-1].tolist() == [
        30,
        pulled.mle.values["lambda"],
    ]


@pytest.mark.parametrize(
    ("plot", "case", "arguments"),
    [
        (plots.posterior_vs_mle, "nests", ["w"]),
        (plots.shifts, "nests", []),
        (plots.joint, "faithful", ["mu"]),
        (plots.fit, "nests", []),
        (plots.fit, "faithful", []),
        (plots.fit, "faithful_2d", []),
        (plots.rootogram, "owls", []),
        (plots.memberships, "nests", []),
        (plots.coefficients, "owls", []),
        (plots.em_convergence, "nests", []),
        (plots.traces, "nests", []),
    ],
)
def test_one_panel_goes_on_the_given_axes(plot, case, arguments, request):
    figure = Figure(figsize=(15, 4), layout="constrained")
    given, other = figure.subplots(1, 2)
    assert plot(request.getfixturevalue(case), *arguments, ax=given) is figure
    assert given.has_data() and not other.has_data() and len(figure.axes) == 2
    other.set_visible(False)
    assert_legible(figure)


@pytest.mark.parametrize(
    ("plot", "case", "options", "message"),
    [
        (plots.posterior_vs_mle, "nests", {"parameters": "lamda"}, "Did you mean 'lambda'"),
        (plots.posterior_vs_mle, "nests", {"ax": Figure().subplots()}, "one parameter"),
        (plots.joint, "nests", {"parameters": "w"}, "exactly two"),
        (plots.joint, "separated", {"parameters": "zero"}, "finite MLE"),
        (plots.rootogram, "faithful", {}, "counts"),
        (plots.pairs, "faithful", {}, "two columns"),
        (plots.pairs, "faithful_2d", {"columns": ["wait"]}, "no column 'wait'"),
        (plots.memberships, "owls", {}, "no formula"),
        (plots.coefficients, "nests", {}, "formula"),
        (plots.residuals, "nests", {}, "formula"),
        (plots.diagnostics, "nests", {"kind": "ranks"}, "Did you mean 'rank'"),
        (plots.gap_by_size, "nests", {"sizes": [301]}, "300"),
    ],
)
def test_a_plot_that_does_not_apply_says_why(plot, case, options, message, request):
    with pytest.raises(zb.InputError, match=message):
        plot(request.getfixturevalue(case), **options)


def test_plotting_leaves_matplotlib_as_it_was(nests):
    from matplotlib import pyplot

    pyplot.get_backend()  # resolves the setting, as ArviZ's use of pyplot would
    settings, held = matplotlib.rcParams.copy(), pyplot.get_fignums()
    nests.plot()
    titles = [ax.get_title() for ax in plots.diagnostics(nests).axes]
    assert titles == ["w", "λ"]
    assert matplotlib.rcParams == settings and pyplot.get_fignums() == held


def test_a_figure_displays_in_a_notebook_and_saves_as_vectors(nests, tmp_path):
    figure = nests.plot()
    assert Image.open(BytesIO(figure._repr_png_()[0])).width == 1200
    for suffix, opening in (("pdf", b"%PDF"), ("svg", b"<?xml")):
        figure.savefig(tmp_path / f"plot.{suffix}")
        assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(opening)


def test_a_figure_can_be_rendered_elsewhere_to_the_same_bytes(owls):
    exhibit = next(e for e in exhibits(owls) if e.file == "residuals.png")
    image = pickle.loads(pickle.dumps(exhibit)).png(pickle.loads(pickle.dumps(owls)))
    assert image == exhibit.png(owls)
    assert Image.open(BytesIO(image)).convert("RGB").getpixel((0, 0)) == (255, 255, 255)


def test_gibbs_draws_have_no_energy_plot():
    result = zb.compare(zb.ZIP(), [0, 0, 3, 5] * 5, sampler="gibbs", draws=50)
    with pytest.raises(zb.InputError, match="no energies"):
        plots.diagnostics(result, "energy")
