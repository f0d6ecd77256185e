"""The files of a report."""

import base64
import re
import shutil
import subprocess
import tracemalloc
from html.parser import HTMLParser
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

import zipbayes as zb
from zipbayes.report import latex_table, write_index, write_report
from zipbayes.report.markup import markdown_text
from zipbayes.report.ratios import ratio_grids
from zipbayes.report.reproduction import python_recipe


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def markdown(folder):
    return (folder / "report.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def folder(pulled, tmp_path_factory):
    return pulled.save(tmp_path_factory.mktemp("report") / "pulled", title="A pull")


def test_the_report_opens_with_the_verdict_and_ends_with_what_reproduces_it(folder, pulled):
    order = [
        "# A pull",
        pulled.sentence,
        "| lambda | 25.1 |",
        "(posterior-vs-mle.png)",
        "**prior-driven:**",
        "| R-hat |",
        "zb.compare(",
        "Exponential(lam=1) |",
        pulled.problem.data.checksum,
        f"numpy {np.__version__}",
    ]
    places = [markdown(folder).index(part) for part in order]
    assert places == sorted(places)
    assert str(folder.parent) not in markdown(folder)


def test_the_page_holds_every_figure_and_needs_no_other_file(folder):
    tags = Page(folder / "report.html").tags
    images = [attributes for tag, attributes in tags if tag == "img"]
    files = re.findall(r"^!\[.+\]\((.+)\)$", markdown(folder), re.MULTILINE)
    assert set(files) == {path.name for path in folder.glob("*.png")}
    for image, file in zip(images, files, strict=True):
        embedded = base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))
        assert embedded == (folder / file).read_bytes() and image["alt"]
    assert not {tag for tag, _ in tags} & {"link", "script", "a"}


def test_the_csv_holds_the_table_in_full(folder, pulled):
    saved = pd.read_csv(folder / "table.csv", index_col="parameter")
    pd.testing.assert_frame_equal(saved, pulled.table, rtol=1e-12, atol=0)


def test_the_printed_recipe_gives_the_result_again(folder, pulled, monkeypatch):
    monkeypatch.chdir(folder)
    namespace = {}
    exec(dedent("".join(re.findall(r"^    .*\n", markdown(folder), re.MULTILINE))), namespace)
    pd.testing.assert_frame_equal(namespace["result"].table, pulled.table)


def test_the_recipe_states_only_the_priors_that_were_chosen(faithful):
    priors = {"sigma[1]^2": "InverseGamma(alpha=2, beta=30)"}
    result = zb.compare(faithful.problem.model, faithful.problem.data, priors=priors, seed=3)
    assert f"priors={priors}, chains=4, draws=1000, seed=3" in python_recipe(result)
    assert "priors" not in python_recipe(faithful)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text(awkward, tmp_path):
    command = "zipbayes compare '<i>.csv' --column '```'"
    write_report(awkward, tmp_path, title="<script>", introduction="<u> *a*", command=command)
    page, text = Page(tmp_path / "report.html"), markdown(tmp_path)
    assert not {tag for tag, _ in page.tags} & {"b", "i", "u", "script"}
    assert {"<script>", "<u> *a*", command, *awkward.table.index} <= set(page.texts)
    assert r"| mu[1,\<b\>a\|b \$x_1\$ 長] |" in text
    assert f"\n    {command}\n" in text
    assert list(pd.read_csv(tmp_path / "table.csv").parameter) == list(awkward.table.index)
    latex = latex_table(awkward)
    latex = latex.replace(r"\allowbreak{}", "")
    assert latex.isascii()
    assert r"$\mu_{1}$[\textless{}b\textgreater{}a\textbar{}b \$x\_1\$ " in latex
    assert r"50\% \& \#1 \textbackslash{} \{units\}]" in latex


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("w[1] log_brood", "w[1] log_brood"),
        ("![a](b) _c_ `d`", r"![a]\(b) \_c\_ \`d\`"),
        ("a\n# b &lt;", r"a\\n\# b \&lt;"),
    ],
)
def test_markdown_escapes_only_what_it_must(text, escaped):
    assert markdown_text(text) == escaped


def test_latex_sets_numbers_as_mathematics(nests, tiny, separated):
    assert r"$\lambda$ & $3.07$ & $0.14$ & $[2.80, 3.36]$ &" in latex_table(nests)
    assert r"MLE & $5.461 \times 10^{-6}$ &" in latex_table(tiny)
    assert " & -- & -- & -- & " in latex_table(separated)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(nests, owls, tiny, far, awkward, tmp_path):
    greek = awkward.problem.data.table().set_axis(["Δt (µs) ≥ 1°", "café_λ² Ж"], axis=1)
    named = zb.compare(awkward.problem.model, greek, draws=50)
    assert r"$\Delta$t" in latex_table(named)
    tables = "\n".join(map(latex_table, (nests, owls, tiny, far, awkward, named)))
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{opening}\n{tables}\\end{{document}}")
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_ratios_are_exponentiated_coefficients(owls, separated):
    rates, odds = ratio_grids(owls).values()
    assert [row[0] for row in rates.rows] == ["satiated", "male", "arrival"]
    for grid, name in ((rates, "count[satiated]"), (odds, "zero[satiated]")):
        expected = np.exp(owls.table.loc[name, ["mle", "median"]].to_numpy(float))
        assert [float(grid.rows[0][i]) for i in (1, 3)] == pytest.approx(expected, rel=0.002)
    assert list(ratio_grids(separated).values())[1].rows[0][:3] == ["satiated", "–", "–"]


def test_an_unfinished_fit_is_reported_as_unreliable(nests, tmp_path):
    write_report(zb.compare(zb.ZIP(), nests.problem.data, steps=1, draws=50), tmp_path)
    assert "| EM | stopped | converged | FAILED |" in markdown(tmp_path)
    assert ("p", {"class": "verdict unreliable"}) in Page(tmp_path / "report.html").tags


def test_memory_does_not_grow_with_draws_times_rows(faithful, tmp_path):
    result = zb.compare(faithful.problem.model, faithful.mle.simulate(200_000))
    result.to_dict()  # the fit's own summaries are not the report's cost
    tracemalloc.start()
    try:
        write_report(result, tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60e6  # 300 draws of every row would take 480 MB


def test_the_index_links_each_study(nests, pulled, tmp_path):
    write_index([("nests", "Eggs", nests), ("a b", "a|b", pulled)], tmp_path)
    text = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert "| [Eggs](nests/report.md) | zip | 300 | agree |" in text
    assert r"| [a\|b](a%20b/report.md) | zip | 30 | differ |" in text
    assert "(nests/posterior-vs-mle.png)" in text
