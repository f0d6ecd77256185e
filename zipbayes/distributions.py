"""Prior distributions as printable data, under PyMC's names and keywords."""

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zipbayes.arrays import Array
from zipbayes.errors import InputError, unknown

Keywords = dict[str, float]
REAL_LINE, HALF_LINE = (-math.inf, math.inf), (0.0, math.inf)


@dataclass(frozen=True)
class _Kind:
    keywords: tuple[str, ...]
    scipy_name: str
    scipy_arguments: Callable[..., tuple[float, ...]]  # shapes, then location and scale
    support: tuple[float, float]
    signed: tuple[str, ...] = ()  # keywords that need not be positive
    defaults: Keywords = field(default_factory=dict)


_STANDARD = {"mu": 0.0, "sigma": 1.0}
_KINDS = {
    "Normal": _Kind(("mu", "sigma"), "norm", lambda m, s: (m, s), REAL_LINE, ("mu",), _STANDARD),
    "StudentT": _Kind(
        ("nu", "mu", "sigma"), "t", lambda nu, m, s: (nu, m, s), REAL_LINE, ("mu",), _STANDARD
    ),
    "Cauchy": _Kind(("alpha", "beta"), "cauchy", lambda a, b: (a, b), REAL_LINE, ("alpha",)),
    "Laplace": _Kind(("mu", "b"), "laplace", lambda m, b: (m, b), REAL_LINE, ("mu",)),
    "HalfNormal": _Kind(("sigma",), "halfnorm", lambda s: (0, s), HALF_LINE, (), _STANDARD),
    "HalfCauchy": _Kind(("beta",), "halfcauchy", lambda b: (0, b), HALF_LINE),
    "LogNormal": _Kind(
        ("mu", "sigma"), "lognorm", lambda m, s: (s, 0, np.exp(m)), HALF_LINE, ("mu",), _STANDARD
    ),
    "Exponential": _Kind(("lam",), "expon", lambda lam: (0, 1 / lam), HALF_LINE),
    "Gamma": _Kind(("alpha", "beta"), "gamma", lambda a, b: (a, 0, 1 / b), HALF_LINE),
    "InverseGamma": _Kind(
        ("alpha", "beta"), "invgamma", lambda a, b: (a, 0, b), HALF_LINE, (), {"beta": 1.0}
    ),
    "Weibull": _Kind(("alpha", "beta"), "weibull_min", lambda a, b: (a, 0, b), HALF_LINE),
    "Beta": _Kind(("alpha", "beta"), "beta", lambda a, b: (a, b), (0.0, 1.0)),
    "Uniform": _Kind(
        ("lower", "upper"),
        "uniform",
        lambda lower, upper: (lower, upper - lower),
        REAL_LINE,
        ("lower", "upper"),
        {"lower": 0.0, "upper": 1.0},
    ),
}
# Priors of several parameters at once: the weights, a correlation matrix, a covariance matrix.
JOINT = {"Dirichlet": ("a",), "LKJCorr": ("eta",), "InverseWishart": ("nu", "scale")}
_ARRAYS = {("Dirichlet", "a"), ("InverseWishart", "scale")}  # the arguments that may be lists

# The keyword by which PyMC lets a precision take the place of sigma.
_PRECISIONS = {"Normal": "tau", "HalfNormal": "tau", "LogNormal": "tau", "StudentT": "lam"}

# PyMC's other ways to state a distribution, as functions from their keywords to the usual ones.
_RESTATED: dict[tuple[str, frozenset[str]], Callable[..., Keywords]] = {
    ("Exponential", frozenset({"scale"})): lambda scale: {"lam": 1 / scale},
    ("Gamma", frozenset(_STANDARD)): lambda mu, sigma: {
        "alpha": (mu / sigma) ** 2,
        "beta": mu / sigma**2,
    },
    ("InverseGamma", frozenset(_STANDARD)): lambda mu, sigma: {
        "alpha": (mu / sigma) ** 2 + 2,
        "beta": mu * ((mu / sigma) ** 2 + 1),
    },
    ("Beta", frozenset(_STANDARD)): lambda mu, sigma: {
        "alpha": mu * (mu * (1 - mu) / sigma**2 - 1),
        "beta": (1 - mu) * (mu * (1 - mu) / sigma**2 - 1),
    },
    ("Beta", frozenset({"mu", "nu"})): lambda mu, nu: {"alpha": mu * nu, "beta": (1 - mu) * nu},
    ("LKJCorr", frozenset({"n", "eta"})): lambda n, eta: {"eta": eta},  # the data give n
}

# The distribution of 1 / x, where that is one of ours.
_RECIPROCALS: dict[str, Callable[..., tuple[str, Keywords]]] = {
    "Gamma": lambda **same: ("InverseGamma", same),
    "InverseGamma": lambda **same: ("Gamma", same),
    "Exponential": lambda lam: ("InverseGamma", {"alpha": 1.0, "beta": lam}),
    "LogNormal": lambda mu, sigma: ("LogNormal", {"mu": -mu, "sigma": sigma}),
    "HalfCauchy": lambda beta: ("HalfCauchy", {"beta": 1 / beta}),
}


@dataclass(frozen=True)
class Prior:
    """A prior distribution. A fit accepts this object or its text, and validates both alike.

    Parameters
    ----------
    name : str
        PyMC's name for it.
    arguments : mapping
        By PyMC's keywords.

    Examples
    --------
    >>> import zipbayes as zb
    >>> print(zb.Prior.parse("Normal(0, tau=4)"))
    Normal(mu=0, sigma=0.5)
    """

    name: str
    arguments: Mapping[str, Any]

    @classmethod
    def parse(cls, text: str) -> "Prior":
        """Read `Gamma(alpha=2, beta=1)`. The text is parsed, never evaluated."""
        return cls._from_call(text, *_call(text))

    @classmethod
    def validate(cls, prior: "str | Prior") -> "Prior":
        """Check a user's prior, and restate it with every one of the usual keywords.

        The constructor does not check, since the samplers also build priors of arrays.

        Parameters
        ----------
        prior : str or Prior

        Returns
        -------
        Prior

        Examples
        --------
        >>> import zipbayes as zb
        >>> print(zb.Prior.validate(zb.Prior("Normal", {"tau": 4})))
        Normal(mu=0, sigma=0.5)
        """
        if not isinstance(prior, Prior):
            return cls.parse(str(prior))
        try:
            named = {key: _convert_argument(value) for key, value in prior.arguments.items()}
        except (AttributeError, TypeError, ValueError):
            raise InputError(
                f"The arguments of a {prior.name} prior must map keywords to numbers, not "
                f"{prior.arguments!r}."
            ) from None
        text = f"{prior.name}({', '.join(f'{key}={value}' for key, value in named.items())})"
        return cls._from_call(text, str(prior.name), [], named)

    @classmethod
    def _from_call(
        cls, text: str, name: str, positional: list[Any], named: dict[str, Any]
    ) -> "Prior":
        """Validate a distribution's name and arguments. Error messages quote `text`."""
        known = {known.lower(): known for known in (*_KINDS, *JOINT)}
        if name.lower() not in known:
            raise unknown("distribution", name, known.values())
        name = known[name.lower()]
        keywords = JOINT[name] if name in JOINT else _KINDS[name].keywords
        kind = _KINDS.get(name)
        given = dict(zip(keywords, positional, strict=False)) | named
        complete = len(given) == len(positional) + len(named)
        try:
            if (precision := _PRECISIONS.get(name)) in given and "sigma" not in given:
                given["sigma"] = 1 / math.sqrt(given.pop(precision))
            if restate := _RESTATED.get((name, frozenset(given))):
                given = restate(**given)
        except (ArithmeticError, ValueError, TypeError):
            raise InputError(f"The prior {text!r} needs a positive scale.") from None
        defaults = kind.defaults if kind else {}
        arguments: dict[str, Any] = {key: defaults.get(key) for key in keywords} | given
        if not complete or set(arguments) != set(keywords) or None in arguments.values():
            usage = ", ".join(f"{key}=…" for key in keywords)
            raise InputError(f"The prior {text!r} has the wrong arguments. Write {name}({usage}).")
        for key, value in arguments.items():
            signed = kind is not None and key in kind.signed
            shaped = np.ndim(value) == 0 or (name, key) in _ARRAYS
            if shaped and np.ndim(value) == 2 and name == "InverseWishart":
                _check_matrix(np.array(value), text)
            elif not (shaped and np.all(np.isfinite(value)) and (signed or np.min(value) > 0)):
                wanted = "finite" if signed else "positive"
                raise InputError(f"In the prior {text!r}, {key} must be a {wanted} number.")
        prior = cls(name, arguments)
        if name == "Uniform" and prior.support[0] >= prior.support[1]:
            raise InputError(f"In the prior {text!r}, lower must be less than upper.")
        return prior

    @property
    def support(self) -> tuple[float, float]:
        lower, upper = _KINDS[self.name].support
        return self.arguments.get("lower", lower), self.arguments.get("upper", upper)

    def reciprocal(self) -> "Prior":
        """The same belief, as a distribution of 1 / x."""
        if self.name not in _RECIPROCALS:
            raise InputError(
                f"A precision cannot have a {self.name} prior. Use {', '.join(_RECIPROCALS)}, or "
                "put the prior on the sd or the variance."
            )
        return Prior(*_RECIPROCALS[self.name](**self.arguments))

    def log_density(self, x: ArrayLike) -> Array:
        from scipy import stats  # slow to import, and EM never needs it

        kind = _KINDS[self.name]
        arguments = kind.scipy_arguments(*(self.arguments[key] for key in kind.keywords))
        return np.asarray(getattr(stats, kind.scipy_name).logpdf(x, *arguments))

    def __str__(self) -> str:
        def show(key: str, value: Any) -> str:
            if np.ndim(value):
                return "[" + ", ".join(show(key, item) for item in value) + "]"
            # A location far from zero needs digits down to its scale.
            ratio = abs(value) / self.arguments.get("sigma", math.inf) if key == "mu" else 0
            return f"{value + 0.0:.{6 + int(math.log10(max(ratio, 1)))}g}"

        listed = ", ".join(f"{key}={show(key, value)}" for key, value in self.arguments.items())
        return f"{self.name}({listed})"


def _convert_argument(value: Any) -> Any:
    """Return a number, a vector or a matrix as `_call` would: floats in nested tuples."""
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or not array.size or array.ndim > 2:
        raise ValueError
    return tuple(map(_convert_argument, array)) if array.ndim else float(array)


def _check_matrix(matrix: Array, text: str) -> None:
    symmetric = np.isfinite(matrix).all() and matrix.shape == matrix.T.shape
    # A computed matrix, such as an inverse, is symmetric only up to rounding.
    symmetric = symmetric and np.allclose(matrix, matrix.T, rtol=0, atol=1e-12 * abs(matrix).max())
    if not (symmetric and np.linalg.eigvalsh(matrix)[0] > 0):
        raise InputError(
            f"In the prior {text!r}, a matrix must be symmetric and positive definite."
        )


def _call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The name and the literal arguments of a call."""

    def literal(node: ast.expr) -> Any:
        if isinstance(node, ast.List | ast.Tuple) and node.elts:
            items = tuple(literal(item) for item in node.elts)
            if np.ndim(items) > 2:  # which also raises for rows of unequal lengths
                raise ValueError
            return items
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            return literal(node.left) / literal(node.right)
        return float(ast.literal_eval(node))

    try:
        call = ast.parse(text.strip().removeprefix("pm."), mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            named = {str(keyword.arg): literal(keyword.value) for keyword in call.keywords}
            return call.func.id, [literal(node) for node in call.args], named
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        pass
    raise InputError(
        f"The prior {text!r} cannot be read. Write a distribution with plain numbers, "
        "such as Gamma(alpha=2, beta=1)."
    )
