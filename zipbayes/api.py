"""`compare`, `select` and `load`: results that can also draw and save themselves."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zipbayes.bayes.priors.stated import Given
from zipbayes.comparison.comparison import Comparison, fit_both
from zipbayes.comparison.selection.fitting import REPLICATES, rank
from zipbayes.comparison.selection.ranking import Ranking
from zipbayes.comparison.storage import saved_result
from zipbayes.errors import InputError
from zipbayes.families.serialization import FamilyDefinition
from zipbayes.files import staged_folder
from zipbayes.model.mixture import Mixture
from zipbayes.quantities import Definitions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(Comparison):
    """One model fitted by both engines, as `compare` and `load` return it.

    Attributes
    ----------
    mle : MLE
    posterior : Posterior
    verdict : {"agree", "differ", "unreliable"}
        `sentence` has it in plain words, and `subject` says if it is on parameters or the density.
    table, quantity_table, effect_table : DataFrame
        Both engines' figures and the shift between them, a row for each name.
    findings : list of Finding
        Whatever bears on the answer.

    Examples
    --------
    >>> import zipbayes as zb
    >>> list(zb.compare(zb.ZIP(), [0, 0, 3, 5] * 20).table.index)
    ['w', 'lambda']
    """

    def plot(self) -> "Figure":
        """What the verdict is about: each posterior against its MLE, or the fitted densities."""
        from zipbayes.report import plots

        if self.subject == "density":
            return plots.densities(self)
        return plots.posterior_vs_mle(self)

    def save(self, folder: str | PathLike[str], **report_options: Any) -> Path:
        """Write the report, the figures, results.json and the posterior. `load` opens them.

        Parameters
        ----------
        folder : path
            An earlier report there is replaced only once the new one is whole.
        **report_options
            The report's `title` and `introduction`.

        Returns
        -------
        pathlib.Path
            The folder.
        """
        with staged_folder(folder) as staging:
            self.write(staging, **report_options)
        return Path(folder)

    def write(self, folder: Path, **report_options: Any) -> None:
        """Like `save`, into an empty folder that the caller has staged."""
        from zipbayes.report import write_report

        write_report(self, folder, **report_options)


class Selection(Ranking):
    """Several models of the same data, as `select` ranks them.

    Attributes
    ----------
    table : DataFrame
        A row for each model, in the order asked for.
    best : Candidate
        By BIC; `best_by` takes another criterion.
    fits : list of MLE
        None for a model that could not be fitted.

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.select([zb.named_model("poisson"), zb.ZIP()], [0, 0, 0, 4, 5, 6]).table.model.tolist()
    ['poisson', 'zip']
    """

    def plot(self) -> "Figure":
        """How far each model is from the best, by each criterion."""
        from zipbayes.report import plots

        return plots.selection(self)


def compare(
    model: Mixture,
    data: Any,
    *,
    freq: Any = None,
    priors: Given | None = None,
    quantities: Definitions | None = None,
    draws: int = 1000,
    chains: int = 4,
    seed: int = 0,
    level: float = 0.95,
    sampler: str = "auto",
    **em_options: Any,
) -> Result:
    """Fit by EM and by PyMC, and say whether and why the two differ.

    Parameters
    ----------
    model, data, freq, quantities, seed, level
        As for `fit_em`.
    priors, draws, chains, sampler
        As for `fit_bayes`.
    **em_options
        Any other keyword of `fit_em`, such as `start` or `cluster`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import zipbayes as zb
    >>> zb.compare(zb.ZIP(), [0, 0, 3, 5] * 20).verdict
    'agree'
    """
    return Result(
        *fit_both(
            model, data, freq, priors, draws, chains, seed, level, sampler, quantities, em_options
        )
    )


def select(
    models: Iterable[Mixture],
    data: Any,
    *,
    freq: Any = None,
    loo: bool = False,
    test: bool = False,
    replicates: int = REPLICATES,
    draws: int = 1000,
    chains: int = 4,
    seed: int = 0,
) -> Selection:
    """Fit several models to the rows that all can use, and rank them by AIC, BIC and ICL.

    Parameters
    ----------
    models : iterable of Mixture
    data, freq
        As for `fit_em`.
    loo : bool
        Also sample each model, with `draws` in each of `chains`, and rank by PSIS-LOO.
    test : bool
        Give each model a likelihood-ratio `p_value` against the one before it, where either is
        nested in the other.
    replicates : int
        The most bootstrap samples for a test with no χ² limit, such as that of k against k + 1.
    seed : int
        Makes the run reproducible.

    Returns
    -------
    Selection

    Examples
    --------
    >>> import zipbayes as zb
    >>> models = [zb.named_model("poisson"), zb.ZIP()]
    >>> selection = zb.select(models, [0, 0, 0, 0, 4, 5, 6], test=True)
    >>> selection.best.model, selection.best.p_value < 0.01
    ('zip', True)
    """
    if not isinstance(models, Iterable):
        raise InputError("models must be a list of models, as in select([ZIP(), ZINB()], data).")
    return Selection(*rank(models, data, freq, loo, test, replicates, draws, chains, seed))


def load(folder: str | PathLike[str], *, families: Iterable[FamilyDefinition] = ()) -> Result:
    """Open a saved result, to plot or predict without fitting again.

    Parameters
    ----------
    folder : path
        As `Result.save` or the `compare` command wrote it.
    families : iterable of Family or of its subclasses, optional
        Custom families to try before the classes that the program has defined. Whichever is used
        must reproduce the saved log-likelihood. Nothing is imported or run from the saved files.

    Returns
    -------
    Result

    Examples
    --------
    >>> import tempfile
    >>> import zipbayes as zb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     zb.load(zb.compare(zb.ZIP(), [0, 0, 3, 5] * 20).save(folder)).verdict
    'agree'
    """
    return Result(*saved_result.read(Path(folder), families))
