"""The largest inputs that DRIP takes. It refuses larger ones before they exhaust the memory."""

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 1_000  # in one column; a column with more is an identifier or free text
MAX_CELL_LENGTH = 1_000_000  # characters in one cell of a table file
MAX_LINE_LENGTH = 16_000_000  # characters in one line of a text table
MAX_JSON_DEPTH = 100  # lists and objects, one inside the other
MAX_IMAGE_PIXELS = 64_000_000
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked

# `fit`, `sweep` and `audit` work on a uniform sample of a file that is larger than this.
SAMPLE_ROWS = 500_000
SAMPLE_CELLS = 20_000_000

EXACT_WHOLES = 2**53  # a float holds every whole number up to this
# A value that fewer people have could single one of them out, so no model or report holds it.
FEWEST_PEOPLE = 5
SMALL_TABLE = 5000  # rows. On fewer, one model is erratic, and networks learn them by heart.

DEFAULT_LIMIT = 0.1  # of the leak
