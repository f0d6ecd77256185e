"""Sizes past which input is refused, before memory is spent on it."""

FILE_BYTES = 1_000_000_000  # also the unpacked size of a .gz file
FILE_ROWS = 50_000_000
FILE_COLUMNS = 20_000
WORKBOOK_BYTES = 300_000_000  # unpacked; a sheet is held in memory whole
WORKBOOK_CELLS = 20_000_000  # rows × columns of one sheet, empty cells included
COMPONENTS = 30
DIMENSIONS = 30
PARAMETERS = 2_000
SAMPLED_COEFFICIENTS = 1_000  # 400 take two minutes, and a gradient grows as their square
CHAINS = 64
STORED_DRAWS = 20_000_000  # chains × draws × parameters
STEPS = 100_000
REPLICATES = 100_000
SIMULATED_VALUES = 100_000_000
LARGEST_COUNT = 2**53  # above it, floats skip whole numbers
LARGEST_VALUE = 1e70  # fourth powers must not overflow
SEED = 2**63 - 1
STARTS = 5_000
QUANTITIES = 100
EXPRESSION = 1_000  # characters of a quantity's expression
EXPRESSION_DEPTH = 100
FORMULA = 100_000  # characters
TERM_PRODUCTS = 300_000  # pairs of terms that a formula's operators multiply, in all
DESIGN_CELLS = 1_000_000_000  # rows × columns of one design matrix
