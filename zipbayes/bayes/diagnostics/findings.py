"""Telling label switching from several modes, and both from poor mixing."""

from collections.abc import Iterator

from zipbayes.bayes.diagnostics.summaries import LEAST_ESS, Check
from zipbayes.bayes.record import SamplingRecord
from zipbayes.display import counted, listing
from zipbayes.findings import Finding

NOTED_SWITCHING = 0.01  # the share of relabelled draws that is worth a finding
NOTED_MODE = 0.02  # and a mode's share of the mass
NOTED_DEPTH = 0.1  # and the share of trajectories that were cut short


def too_few_draws(chains: int, draws: int) -> bool:
    """Whether even a sampler that mixes well would fail the checks."""
    return chains < 2 or chains * draws < 2 * LEAST_ESS


def sampling_findings(
    record: SamplingRecord, checks: list[Check], unidentified: list[str], stuck: bool, simpler: str
) -> Iterator[Finding]:
    """`unidentified` are the labels of such components, and `simpler` is a model to suggest.

    `stuck` says whether the chains have settled on different densities.
    """
    if unidentified and not stuck:
        numbers = listing(unidentified)
        subject = (
            f"Components {numbers} are" if len(unidentified) > 1 else f"Component {numbers} is"
        )
        yield Finding(
            "weakly-identified",
            f"{subject} not identified: across the posterior, components overlap, empty or trade "
            "roles, so a mean of their parameters describes nothing and is left out. The fitted "
            "density does not depend on labels, and the chains were judged on it.",
        )
    elif record.switched > NOTED_SWITCHING:
        yield Finding(
            "label-switching",
            f"In {record.switched:.0%} of the draws the components had swapped labels. They "
            "were matched to EM's by their memberships before any summary, so nothing "
            "need be done.",
        )
    shares = [share for share in record.modes if share >= NOTED_MODE]
    if stuck or len(shares) > 1:
        yield _multimodal(shares, stuck, simpler)
    if failed := [check for check in checks if not check.passed]:
        yield _not_converged(record, failed, simpler)


def _multimodal(shares: list[float], stuck: bool, simpler: str) -> Finding:
    opening = "The posterior has several modes that are not relabellings of each other"
    if len(shares) > 1:
        opening += f", holding about {listing(f'{share:.0%}' for share in shares)} of it"
    outcome = (
        "The chains stayed in different ones, so the means describe none of them"
        if stuck
        else "One mean and sd may not describe them all"
    )
    return Finding(
        "multimodal",
        f"{opening}. {outcome}: try {simpler}, or priors that choose.",
    )


def _not_converged(record: SamplingRecord, failed: list[Check], simpler: str) -> Finding:
    message = (
        f"The sampler failed its checks after {counted(record.attempts, 'attempt')}: "
        f"{listing(f'{c.name} {c.value} (needs {c.threshold})' for c in failed)}."
    )
    if (cut_short := record.flag("reached_max_treedepth").mean()) > NOTED_DEPTH:
        message += f" {cut_short:.0%} of its trajectories were cut short at the greatest depth."
    if too_few_draws(*record.statistics["loglik"].shape):
        return Finding("not-converged", f"{message} Ask for more draws, in at least 2 chains.")
    return Finding("not-converged", f"{message} Try {simpler}, firmer priors or more draws.")
