"""The largest inputs that DRIP takes. Past one of these it refuses at once, instead of running out of memory."""

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 1_000  # in one column; a column with more is an identifier or free text
MAX_CELL_LENGTH = 1_000_000  # bytes in one cell of a table file
MAX_ROW_BYTES = 4 * 2**20  # one row of a text table, which has to fit into a block of the streaming reader
MAX_IMAGE_PIXELS = 64_000_000
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked

# `fit`, `sweep` and `audit` work on a uniform sample of a file that is larger than this.
SAMPLE_ROWS = 500_000
SAMPLE_CELLS = 20_000_000
