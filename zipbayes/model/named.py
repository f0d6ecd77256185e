"""The usual models by name, as the command line describes them."""

from typing import cast

from zipbayes.errors import InputError, is_real_number, validate_choice
from zipbayes.families import (
    FAMILIES,
    Binomial,
    Family,
    Gaussian,
    NegativeBinomial,
    Poisson,
    Zero,
)
from zipbayes.families.gaussian import SD
from zipbayes.families.multivariate_gaussian import Form
from zipbayes.model.mixture import (
    SHORT_NAMES,
    Mixture,
    Values,
    validate_component_count,
    validate_fixed_values,
)


def ZIP(*, fixed: Values | None = None, formula: str | None = None) -> Mixture:
    """The zero-inflated Poisson: w δ₀(x) + (1 − w) Poisson(x; λ).

    Parameters
    ----------
    fixed, formula
        As for `Mixture`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> list(zb.fit_em(zb.ZIP(), [0, 0, 0, 2, 3, 5]).values)
    ['w', 'lambda']
    """
    return Mixture([Zero(), Poisson()], fixed, formula=formula)


def ZINB(*, fixed: Values | None = None, formula: str | None = None) -> Mixture:
    """The zero-inflated negative binomial, with `w`, `mu` and `size`.

    Parameters
    ----------
    fixed, formula
        As for `Mixture`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.ZINB(formula="y ~ x | 1").describe()
    'zinb, y ~ x | 1'
    """
    return Mixture([Zero(), NegativeBinomial()], fixed, formula=formula)


def PoissonMixture(
    k: int = 2, *, fixed: Values | None = None, formula: str | None = None
) -> Mixture:
    """A mixture of Poisson distributions.

    Parameters
    ----------
    k : int
        The number of components.
    fixed, formula
        As for `Mixture`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.PoissonMixture(3).describe()
    'poisson, 3 components'
    """
    return named_model("poisson", k, fixed=fixed, formula=formula)


def GaussianMixture(
    k: int | None = None,
    sd: str | float = "free",
    covariance: str = "full",
    *,
    fixed: Values | None = None,
    formula: str | None = None,
    labels: str | None = None,
) -> Mixture:
    """A mixture of Gaussians, of one column or several.

    Parameters
    ----------
    k : int, optional
        The number of components: by default 2, or the number of known classes.
    sd, covariance
        As for `named_model`.
    fixed, formula, labels
        As for `Mixture`.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.GaussianMixture(3, covariance="tied").describe()
    'gaussian, 3 components, tied covariance'
    """
    return named_model(
        "gaussian", k, sd=sd, covariance=covariance, fixed=fixed, formula=formula, labels=labels
    )


def named_model(
    name: str,
    k: int | None = None,
    *,
    sd: str | float = "free",
    covariance: str = "full",
    trials: int | str | None = None,
    fixed: Values | None = None,
    formula: str | None = None,
    labels: str | None = None,
) -> Mixture:
    """The model that the command line's options of the same names describe.

    Parameters
    ----------
    name : str
        A model such as "zip" or "hurdle", a family, or families joined by "+".
    k : int, optional
        How many components the one family has: by default 2 for "gaussian" and otherwise 1, or
        the number of known classes.
    sd : "free", "shared" or float
        Whether each component has its own sigma, all share one, or all have a known one.
    covariance : {"full", "tied", "diag", "spherical"}
        The form of a Gaussian's covariance matrix, as in scikit-learn.
    trials : int or str, optional
        A binomial's number of trials, or the column that gives each row's.
    fixed, formula, labels
        As for `Mixture`.

    Returns
    -------
    Mixture

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.named_model("binomial", 2, trials=10).describe()
    'binomial, 2 components, 10 trials'
    """
    typed = "".join(str(name).lower().split())
    parts = "+".join(SHORT_NAMES.get(part, part) for part in typed.split("+")).split("+")
    for part in parts:
        validate_choice("model or family", part, [*SHORT_NAMES, *FAMILIES])
    families = [FAMILIES[part] for part in parts]

    gaussian = Gaussian(cast(Form, covariance))
    if covariance != "full" and Gaussian() not in families:
        raise InputError(f"Only the gaussian model has a covariance form, and this is {name}.")
    if trials is None and Binomial() in families:
        raise InputError("A binomial needs its trials: one number, or a column. Give --trials.")
    if trials is not None and Binomial() not in families:
        raise InputError(f"Only the binomial model has trials, and this is {name}.")
    forms: dict[Family, Family] = {
        Gaussian(): gaussian,
        Binomial(): Binomial(1 if trials is None else trials),
    }
    families = [forms.get(family, family) for family in families]

    if not (sd in ("free", "shared") if isinstance(sd, str) else is_real_number(sd)):
        raise InputError(f"The sd must be free, shared or a positive number, not {sd!r}.")
    if sd != "free" and not any(p.name == SD.name for f in families for p in f.parameters):
        raise InputError(f"The {name} model has no sd to share or fix. Leave the sd out.")
    known: Values = {} if isinstance(sd, str) else {SD.name: float(sd)}
    shared = [] if sd == "free" else [SD.name]
    fixed = validate_fixed_values(fixed)
    if any(fixed.get(key, value) != value for key, value in known.items()):
        raise InputError(f"sd={sd:g} contradicts fixed {SD.name}={fixed[SD.name]:g}. Give one.")

    model = Mixture(families, {**known, **fixed}, shared, formula, labels)
    if k is None:
        return model.repeated(2) if typed == Gaussian.name and labels is None else model
    return model if validate_component_count(k) in (1, model.k) else model.repeated(k)
