"""Each kind of table file: its bytes as rows of cells, and rows of values as its bytes."""
