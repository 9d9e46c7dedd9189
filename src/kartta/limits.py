"""Sizes past which kartta refuses before it allocates. Each is far above real use."""

MAX_UNITS = 1_000_000
MAX_IRREGULAR_UNITS = 10_000  # grids that need a units × units table of distances
MAX_WEIGHTS = 250_000_000  # units × columns: 2 GB of float64
MAX_COLUMNS = 500_000
MAX_DENSE_CELLS = 500_000_000  # of sparse data that is written out with its zeros
MAX_CATEGORY_LEVELS = 1_000
MAX_WORKBOOK_BYTES = 2 * 2**30  # unpacked
MAX_SHEET_CELLS = 50_000_000  # from A1 to the farthest filled row and column
MAX_UNPACKED_BYTES = 2**30  # of a compressed table that is also packed over MAX_PACKING to 1
MAX_PACKING = 100
MAX_JSON_BYTES = 500 * 2**20  # of one document, which is parsed whole
MAX_MATRIX_CELLS = 250_000_000  # of a sparse MATLAB matrix, which becomes dense
MAX_MODEL_BYTES = 4 * 2**30  # unpacked
MAX_GENERATED_CELLS = 100_000_000
MAX_LAB_NEURONS = 400  # labs number every neuron in their figures
MAX_LAB_ROWS = 20_000
MAX_LAB_STEPS = 50_000  # where a lab keeps the weights after every step
MAX_PLANES = 300  # in one figure, or in the files of one atlas

# Not a refusal: of sparse rows with up to this many columns, a bounded sample is analysed as dense ones are.
NARROW_SPARSE = 500
# Not a refusal: the cuts into up to this many clusters are refined, checked, saved and shown.
MOST_CUTS = 12
