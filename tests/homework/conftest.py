import numpy as np
import pytest
from click.testing import CliRunner

from zipbayes import grade
from zipbayes.cli import zipbayes


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command line, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(zipbayes, list(words), catch_exceptions=False)


@pytest.fixture(scope="session")
def counts():
    rng = np.random.default_rng(5)
    return np.r_[6, rng.poisson(2.2, 119) * (rng.random(119) > 0.3)]


@pytest.fixture(scope="session")
def lifetimes():
    rng = np.random.default_rng(2)
    early = rng.random(300) < 0.2
    return np.where(early, rng.exponential(1 / 2.5, 300), rng.lognormal(1.0, 0.3, 300))


@pytest.fixture
def graded(tmp_path):
    def graded(text, assignment="zip-em", **options):
        (tmp_path / "class.csv").write_text(text, encoding="utf-8")
        return grade(assignment, tmp_path / "class.csv", **options)

    return graded
