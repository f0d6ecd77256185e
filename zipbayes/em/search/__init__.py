"""The search for the best optimum that is not degenerate.

`stages` holds the plan: explore a reduced sample, carry its best optima to all the rows
(`refinement`), and scan those for groups that the fit still misses (`scan`).

To explore (`exploration`) is to run EM from varied `starts`, which come from rough `partitions` of
the rows, and then from starts near the best fit, until a round gains nothing:

- `moves` drop one component and split another, as `splits` advises;
- `strays` frees the rows that a small component holds by overfitting;
- `separation` probes for a zero part whose best fit lies at infinity.

`runs` takes any start to its optimum, by SQUAREM (`acceleration`) and then Newton's method, and
`optima` keeps the distinct ones. If every run is degenerate, `spare` fits fewer components.
The result is a `record`, and every threshold is in `settings`.
"""

from zipbayes.em.search.record import Optimum, SearchRecord, SetAside
from zipbayes.em.search.spare import with_spare_component
from zipbayes.em.search.stages import higher_optimum, search, search_from

__all__ = [
    "Optimum",
    "SearchRecord",
    "SetAside",
    "higher_optimum",
    "search",
    "search_from",
    "with_spare_component",
]
