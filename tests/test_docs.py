"""The examples in the README and the manual run as written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import zipbayes as zb
from zipbayes.cli import zipbayes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n+)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for file, language, text in BLOCK.findall(page.read_text("utf-8")):
        if file:
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, namespace)
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                if line.startswith("zipbayes "):
                    words = shlex.split(line, comments=True)[1:]
                    result = CliRunner().invoke(zipbayes, words, catch_exceptions=False)
                    assert result.exit_code in ((0, 1) if words[0] == "check" else (0,)), (
                        result.output
                    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for cell in json.loads((ROOT / "docs/tutorial.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert float(namespace["empty"].mean()) == pytest.approx(sum(namespace["eggs"] == 0), abs=3)
    assert (tmp_path / "reports/tutorial/report.html").exists()


def test_every_public_name_has_a_docstring_with_an_example():
    documented = [getattr(zb, name) for name in zb.__all__ if name != "plots"]
    assert [each for each in documented if ">>> " not in (each.__doc__ or "")] == []
