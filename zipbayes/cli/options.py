"""Options that several commands take."""

import re
from collections.abc import Callable
from typing import Any

import click

from zipbayes.errors import InputError

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def refuse_repeats(command: click.Command, words: list[str]) -> None:
    """Of an option that takes one value, click would keep the last and say nothing."""
    lenient = click.Context(command, resilient_parsing=True)
    *_, given = command.make_parser(lenient).parse_args(list(words))
    for option in given:
        if not isinstance(option, click.Option) or option.multiple or given.count(option) == 1:
            continue
        if option.secondary_opts or not option.is_flag:
            name = " or ".join([option.opts[-1], *option.secondary_opts])
            raise InputError(f"{name} is given {given.count(option)} times. Give it once.")


def split_assignment(text: str) -> list[str]:
    """Partition at the first "=" that is not in a name, as that in `mu[ns(x, df=3)[1]]` is."""
    match = re.fullmatch(r"([^=\[]*\[.*\](?:\^2)?\s*)(=)(?!=)(.*)", text, re.DOTALL)
    return [part.strip() for part in (match.groups() if match else text.partition("="))]


def pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """NAME=VALUE options as a mapping."""
    named: dict[str, str] = {}
    for text in texts:
        name, equals, value = split_assignment(text)
        if not (name and equals and value) or "(" in name.partition("[")[0]:
            raise InputError(f"Cannot read {text!r}. Write it as {option.metavar}.")
        if named.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {named[name]} and {value}. Keep one.")
    return named


def numbers(
    ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    values = {}
    for name, text in pairs(ctx, option, texts).items():
        try:
            values[name] = float(text)
        except ValueError:
            raise InputError(f"{name}={text} needs a number, written like 0.25.") from None
    return values


def _sd(_: click.Context, __: click.Parameter, given: str | tuple[str, ...]) -> Any:
    def read(text: str) -> str | float:
        try:
            return float(text)
        except ValueError:
            return text.lower()

    return read(given) if isinstance(given, str) else tuple(map(read, given))


def number_or_column(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    return int(text) if text and re.fullmatch(r"-?\d{1,18}", text) else text


def named_numbers(*names: str, help: str) -> Decorator:
    return click.option(*names, multiple=True, metavar="NAME=VALUE", callback=numbers, help=help)


def formula(*, multiple: bool = False) -> Decorator:
    return click.option(
        "--formula", multiple=multiple, help="Regression, as in 'y ~ x + offset(t) | z'."
    )


def spread(*, multiple: bool = False) -> Decorator:
    return together(
        click.option(
            "--sd",
            multiple=multiple,
            default=["free"] if multiple else "free",
            metavar="free|shared|NUMBER",
            callback=_sd,
            help="The components' sds.",
        ),
        click.option(
            "--covariance",
            multiple=multiple,
            default=["full"] if multiple else "full",
            metavar="full|tied|diag|spherical",
            help="Multivariate form.",
        ),
    )


MODEL_HELP = (
    "zip, zinb, hurdle, hurdle-negbin, poisson, negbin, binomial, gaussian, student, gamma, "
    "lognormal, exponential, or families joined by +, such as zero+gamma."
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed = click.option("--seed", default=0, show_default=True, help="Makes the run reproducible.")
dialect = together(
    click.option("--sheet", help="The sheet of a workbook."),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is ambiguous."
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row holds names, where it is ambiguous.",
    ),
)
columns = together(
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME",
        help="By name or position. Several are written a,b or a:d or 2-5 or 'x*'.",
    ),
    click.option(
        "--freq", metavar="NAME", help="The column that says how often each row occurred."
    ),
)
data = together(columns, formula(), dialect)
trials = click.option(
    "--trials",
    metavar="N|COLUMN",
    callback=number_or_column,
    help="A binomial's trials: one number, or the column that has each row's.",
)
labels = click.option(
    "--labels", metavar="COLUMN", help="Known classes. An empty cell is an unknown one."
)
components = click.option(
    "-k", type=int, help="Components of one family: 2 for gaussian, otherwise 1, or one a class."
)
fix = named_numbers("--fix", "fixed", help="Hold a parameter at a value.")
model = together(
    click.option(
        "--model",
        "name",
        help=f"{MODEL_HELP} Left out: zip for counts with a zero, otherwise gaussian.",
    ),
    components,
    spread(),
    trials,
    labels,
    fix,
)
em = together(
    named_numbers("--start", help="One EM start in place of the search."),
    click.option("--starts", type=int, help="How many varied starts the search begins with."),
    click.option("--steps", type=int, help="Textbook EM: stop after so many steps."),
    click.option(
        "--stop", type=click.Choice(["q", "loglik"]), help="Textbook EM: stop when this settles."
    ),
    click.option(
        "--tol", type=float, help="Textbook EM: the relative change to stop at.  [default: 1e-5]"
    ),
    click.option(
        "--intervals",
        type=click.Choice(["wald", "profile", "bootstrap"]),
        default="wald",
        show_default=True,
        help="The MLE's intervals.",
    ),
    click.option("--replicates", default=500, show_default=True, help="Of the bootstrap."),
    click.option(
        "--cluster", metavar="COLUMN", help="Groups of dependent rows, for robust standard errors."
    ),
    click.option(
        "--quantity",
        "quantities",
        multiple=True,
        metavar="NAME=EXPRESSION",
        callback=pairs,
        help="Also estimate a function of the fit, as in 'tail=1-cdf(3)'.",
    ),
    click.option("--level", default=0.95, show_default=True, help="Of every interval."),
    click.option("--memberships", metavar="FILE", help="Write each row's memberships and class."),
    seed,
)
sampling = together(
    click.option("--draws", default=1000, show_default=True, help="For each chain."),
    click.option("--chains", default=4, show_default=True),
)
