"""The search's thresholds, each with its reason. Gains and gaps are in log-likelihood."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Starts. A cell is one component's density at one row, the unit of an E-step's cost.
    starts_per_component: int = 20  # for each after the first, and each column up to three
    least_starts: int = 8  # on large problems, moves find more than further starts do
    zero_starts: int = 3  # some, all and none of the zeros structural; twice that with covariates
    start_cells: int = 150_000  # for all the starts of a round: a few milliseconds a step
    soft_share: float = 0.02  # of each row for the other components, so that none starts narrow
    hard_share: float = 1e-9  # the same for starts that may be narrow; it only avoids 0 / 0
    unlabelled_share: float = 0.001  # enough to give a spread to a class with one labelled row
    pursuit_steps: int = 25  # after which a direction's kurtosis or skewness has settled

    # Accelerated EM, which only has to show which optimum a run is heading for.
    cycles_per_component: int = 10  # more components take longer to sort out their rows
    regression_cycles: int = 2  # with one fitted component, Newton's method is cheaper
    modest_size: int = 1000  # observations; past it, these rough tolerances grow with the data
    rough_gain: float = 2e-6  # for each observation; a run that gains less in a cycle stops
    hopeless_cycles: int = 300  # a run that needs more, at its pace, to reach the leader stops

    # Newton's method, which finishes the most promising runs.
    finished_runs: int = 8  # distinct runs of a round; those behind them seldom win
    newton_operations: float = 3e7  # rows × unknowns², past which fewer runs are finished
    threaded_unknowns: int = 200  # with fewer, BLAS's threads cost more than they save
    long_ridges: float = 3e5  # observations, past which a spare component costs a run 50 steps
    same_run: float = 1e-4  # for each observation: runs whose densities differ less end alike
    same_optimum: float = 0.01  # a squared distance, in standard errors
    tied: float = 1e-7  # what Newton's method leaves undecided
    rival: float = 6  # an optimum further below the best has under 0.25% of its likelihood

    # Moves, which drop one component and split another.
    rounds: int = 12  # each gains, or is the last
    repair_rounds: int = 6  # while every run has degenerated; then the fit is refused
    repaired: int = 2  # degenerate runs mended in a round, beside fresh starts
    direct_moves: int = 2  # onto the most striking groups; the others are mostly chance
    least_moves: int = 4  # tried in a round, however large the problem
    split_starts: int = 12  # the four that follow the data's shape, four random centres, four balls
    neighbour_cells: int = 400_000  # distances between rows, for small clusters: about 5 ms
    screening_steps: int = 3  # of EM from all of those, which shows the promising ones
    split_steps: int = 10  # more from these, which is enough to rank them
    splits_kept: int = 3  # of each component, since the best split may not be the best move
    split_rows: int = 1000  # to which a large component is subsampled
    least_membership: float = 0.01  # rows with less have no say in a component's split
    small_share: float = 0.2  # of the rows, or of a group; so little is not a main part of them
    optimism: float = 3  # a split gains up to this much more once the other components adapt
    long_shot: float = 30  # a move that seems to lose more than this is not tried
    narrow_gain: float = 5  # from which a split that may be chance is run, to be reported
    narrow_rows: float = 4.5  # but any sample has a close pair or triple
    progress: float = 1e-6  # for each observation; a round that gains less is the last

    # Small components in many columns, which hold on to stray rows.
    overfitted: float = 2  # rows for each of a component's unknowns, below which it does so
    trimmed: tuple[float, ...] = (0.15, 0.5)  # shares of its rows to let go: a few strays, or many
    exchanges: int = 8  # each takes a row half-way to its better component

    # The scan of all the rows for groups that the fit misses.
    scan_stride: int = 4  # rows between the ends of windows; a smaller group has no spread
    striking: float = 2  # a score this far past chance is worth a weak component's move
    glaring: float = 10  # the same, where a group would have to displace a well-marked component
    scan_groups: int = 6  # the most that one scan reports; later rounds find any others
    focus_rows: int = 1100  # a larger group shows well enough in a reduced sample

    # Reduced samples.
    carried: int = 3  # optima taken to the next sample, where each costs passes over its rows
    rows_per_unknown: int = 4  # with fewer, a component may be an accident of the subsample
    few_rows: int = 80  # the same, however few unknowns it has
    unlikely_rows: int = 100  # about so many are sure to be in the next subsample
    distinct: float = 0.75  # the mean membership of a component's own rows, if it is not spare
    informative: float = 8  # rows' worth of information, which each direction of a regression needs
    often_degenerate: float = 0.2  # of the starts; a component may then be narrower than a bin
    carry_cycles: int = 4  # of EM, after which one or two Newton steps are enough
    carried_gain: float = 2e-4  # leaves a last Newton step of under 0.02 standard errors
    runaway_gain: float = 1e-5  # by then a coefficient that runs away has shown it
    cheap_rows: int = 10_000  # up to here, a Newton step takes a few milliseconds
    ridge_information: float = 1e-4  # a share of the complete data's, below which lies a ridge

    # A fit with a spare component.
    conditional_updates: int = 20  # an M-step that updates one parameter at a time needs repeating

    # Draws from the posterior, as starts.
    draw_cells: int = 1_000_000  # spent on finding the likeliest, which takes about 10 ms
    draws_tried: int = 3  # the likeliest draws mostly share one optimum

    # Separation in the zero part.
    vague_logit: float = 0.1  # a standard error, on standardized terms, that leaves room for it
    steep_logit: float = 8  # the sd of a probe's logits, which leaves few rows in doubt
    cut_quantile: float = 0.98  # of the positive rows, at which a probe's logit is 0
    separation_probes: int = 24  # random directions; later rounds go on from the best


SETTINGS = Settings()
