"""What is said of each mistake. No text holds a figure from the data, so hints may show it all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from zipbayes.display import listing

# What happened and what to do next, in the order in which causes are listed.
TEXTS = {
    "header-row": (
        "reading the first row of the data as a header",
        "Count the rows that you read; use header=None in pandas, or header=FALSE in R.",
    ),
    "swapped-weight": (
        "using 1 − w for w",
        "Check which component the weight belongs to.",
    ),
    "early-stop": (
        "stopping EM early",
        "A looser stopping rule gives that iterate. Stop only {stopping}.",
    ),
    "extra-steps": ("running EM for too long", "Stop {stopping}."),
    "no-em": (
        "taking the share of zeros and the mean of the positive values as they are",
        "The other component gives zeros too: divide them between the two.",
    ),
    "wrong-denominator": (
        "using the wrong total in an M-step update",
        "Each component's update uses the sum of its own membership probabilities.",
    ),
    "missing-weights": (
        "leaving the weights out of the membership probabilities",
        "Multiply each component's density by its weight before you normalize.",
    ),
    "n-minus-one": (
        "dividing a variance by n − 1",
        "Maximum likelihood divides by the component's total itself. R's var and cov.wt do not.",
    ),
    "stale-parameter": (
        "an E-step that keeps using a starting value",
        "Pass every updated parameter to the next E-step.",
    ),
    "softened-point-mass": (
        "giving the point mass a small probability at positive values, to avoid log 0",
        "Give those rows a membership of exactly 0, and take 0 · log 0 as 0.",
    ),
    "missing-jacobian": (
        "using the normal density of log x without the factor 1/x",
        "Use the log-normal density itself, or subtract log x from the log density.",
    ),
    "variance-for-sd": (
        "using the variance for the standard deviation",
        "Take the square root, in densities and in the answer.",
    ),
    "rate-for-scale": (
        "confusing a rate with a scale, which is its reciprocal",
        "NumPy and SciPy take the scale of an exponential or a gamma; R and PyMC take the rate.",
    ),
    "mle-for-posterior": (
        "reporting the maximum-likelihood estimate",
        "Summarize your posterior draws, after the burn-in.",
    ),
    "wrong-prior": (
        "using another prior",
        "Check that each full conditional includes the assignment's prior.",
    ),
    "parameter-count": (
        "miscounting the parameters",
        "Count every free parameter, weights included; weights that sum to 1 count one fewer.",
    ),
    "q-for-loglik": (
        "using EM's Q for the log-likelihood",
        "Sum the log of the mixture's density over the rows.",
    ),
    "truncated": ("cutting digits off, without rounding", "Round to the nearest."),
    "too-few-decimals": ("a right value with too few decimals", "Give all the decimals asked for."),
}
# The same of a sampler. A mistake that EM has too keeps its code, but may need other words.
SAMPLER_TEXTS = {
    "burn-in": (
        "a burn-in that was left in",
        "The rest was judged. Discard the first draws before you summarize them.",
    ),
    "not-drawn": (
        "setting a parameter where it should be drawn",
        "Draw it from its full conditional in every sweep; a mean or an estimate hides its spread.",
    ),
    "hard-assignment": (
        "giving each observation to the component with the larger probability",
        "Draw each indicator at random, with those probabilities.",
    ),
    "missing-weights": TEXTS["missing-weights"],
    "missing-density": (
        "drawing the indicators from the weights alone",
        "Multiply each weight by its component's density at the observation, and normalize.",
    ),
    "swapped-weight": (
        "using 1 − w for w",
        "Check which component the weight belongs to. For the other's, add --map 1-w=COLUMN.",
    ),
    "wrong-denominator": (
        "counting the wrong observations in a full conditional",
        "A component's counts and sums are over the observations that its indicators give it.",
    ),
    "variance-for-sd": (
        "confusing a variance with a standard deviation",
        "Normal draws and densities take the sd in R, NumPy, SciPy and Stan. Name a column of "
        "variances sigma2.",
    ),
    "precision-for-variance": (
        "confusing a precision with a variance, which is its reciprocal",
        "An inverse-gamma draw is 1 over a gamma draw, and a normal's sd is 1 over √precision.",
    ),
    "rate-for-scale": TEXTS["rate-for-scale"],
    "missing-half": (
        "leaving out a factor of 1/2",
        "A variance's shape gains n / 2 and its scale half the sum of squares; a normal density "
        "has exp(−z² / 2).",
    ),
    "missing-jacobian": (
        "leaving out a Jacobian",
        "A density of log x needs the factor 1/x. A walk on log θ needs θ in its target, and one "
        "on logit w needs w (1 − w).",
    ),
    "wrong-prior": (
        "using another prior",
        "Check that each full conditional, or the target density, includes the stated prior.",
    ),
}


@dataclass(frozen=True)
class Cause:
    code: str
    message: str

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}"


def causes(
    texts: Mapping[str, tuple[str, str]],
    mistakes: Iterable[tuple[str, str]],
    subjects: Sequence[str],
    stopping: str = "",
) -> list[Cause]:
    """One for each code among the (code, detail) pairs. `stopping` words EM's rule."""
    details: dict[str, dict[str, None]] = {}
    for code, detail in mistakes:
        details.setdefault(code, {})[detail] = None
    found = []
    for code in filter(details.__contains__, texts):
        what, remedy = texts[code]
        forms = [detail for detail in details[code] if detail]
        if len(forms) > 4:
            forms[2:-1] = ["…"]
        which = listing(forms, conjunction="or")
        what = f"{what} ({which})" if forms else what
        remedy = remedy.format(stopping=stopping)
        found.append(Cause(code, f"{listing(subjects)}: consistent with {what}. {remedy}"))
    return found
