"""The bundled studies, which `zipbayes compare` runs when it is given no file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from zipbayes.api import Result, compare
from zipbayes.files import bundled, read_observations
from zipbayes.model.mixture import Mixture
from zipbayes.model.named import ZIP, GaussianMixture

COURSE_PRIORS = {"w": "Beta(alpha=1, beta=1)", "lambda": "Exponential(lam=1)"}


@dataclass(frozen=True)
class Study:
    name: str  # of its folder
    title: str
    introduction: str
    model: Mixture
    file: str
    column: str
    freq: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(self, **overrides: Any) -> Result:
        data = read_observations(bundled(self.file), [self.column], freq=self.freq)
        return compare(self.model, data, freq=self.freq, **{**self.options, **overrides})


STUDIES = (
    Study(
        "nests",
        "Eggs in 300 nests",
        "Some nests are not in use and hold no eggs; the rest hold a Poisson number. The tally and "
        "the priors are from the course Bayesian Statistics: Mixture Models (UC Santa Cruz).",
        ZIP(),
        "nests.csv",
        "eggs",
        "nests",
        {"priors": COURSE_PRIORS},
    ),
    Study(
        "two-normals",
        "Two normals with known sds",
        "Twenty draws from 0.3 N(3, 1) + 0.7 N(5, 1). EM starts from those true values.",
        GaussianMixture(k=2, sd=1),
        "two_normals.csv",
        "x",
        options={"start": {"w[1]": 0.3, "mu[1]": 3, "mu[2]": 5}},
    ),
    Study(
        "old-faithful",
        "Waiting for Old Faithful",
        "Minutes between 272 eruptions of the geyser (Azzalini and Bowman 1990; Härdle 1991).",
        GaussianMixture(k=2),
        "faithful.csv",
        "waiting",
    ),
    Study(
        "prior-against-data",
        "A prior against the data",
        "Thirty simulated counts with w = 0.3 and λ = 25, under the priors that suited the nests. "
        "Exponential(1) expects a λ near 1, and with so few rows it visibly pulls the posterior.",
        ZIP(),
        "large_counts.csv",
        "count",
        options={"priors": COURSE_PRIORS},
    ),
    Study(
        "galaxies",
        "Galaxies in six components",
        "Velocities of 82 galaxies, in 1000 km/s (Postman, Huchra and Geller 1986; Roeder 1990). "
        "Six components overlap and trade roles, so the fits are compared on their densities.",
        GaussianMixture(k=6),
        "galaxies.csv",
        "velocity",
    ),
)
