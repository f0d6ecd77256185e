"""What a reader must know when only one of the two engines allows for clusters."""

from collections.abc import Iterator

from zipbayes.comparison.paired import Paired
from zipbayes.data.dataset import Dataset
from zipbayes.findings import Finding

NOTABLE = 1.2  # a smaller ratio of errors is within the noise of a sandwich


def explain_clusters(data: Dataset, parameters: Paired) -> Iterator[Finding]:
    if data.cluster is None:
        return
    ratios = {
        name: parameters.estimates[name].se / parameters.summaries[name].sd
        for name in parameters.gaps
        if parameters.estimates[name].se > 0 and parameters.summaries[name].sd > 0
    }
    message = (
        f"The posterior treats the rows as independent; only EM's standard errors allow for the "
        f"clusters in {data.cluster!r}, so the verdict compares estimates and not intervals."
    )
    widest = max(ratios, key=ratios.__getitem__, default=None)
    if widest and ratios[widest] >= NOTABLE:
        message += (
            f" EM's are up to {ratios[widest]:.1f} times the posterior's sd ({widest}), so the "
            "posterior's intervals are too narrow. Report EM's."
        )
    yield Finding("clustered", message)
