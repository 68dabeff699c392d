"""Table files as people save them, read into typed frames and written back in the same dialect.

Bytes become rows of cells (`decoding`, `delimited`, `workbook`, `parquet`, `layout`). A `survey` of each column
leads by `inference` to its notation (`numbers`, `dates`, `words`). The notations make up the `dialect`, which
serves both `reading` and `writing`.
"""

from drip_tf.io.tables.reading import read_table as read_table
from drip_tf.io.tables.writing import write_table as write_table
