"""Table files as people save them, read into typed frames and written back in the same dialect.

`formats` turn a file's bytes into rows of cells, and back. `layout` and `footer` find where the
records begin and end, and `source` works out from the cells which notation each column is in.
Together these make the file's `dialect`, which serves both `reading` and `writing`.
"""

from drip_tf.io.tables.reading import read_table as read_table
from drip_tf.io.tables.writing import write_table as write_table
