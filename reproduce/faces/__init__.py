"""The face experiment (section VI-A), for table2.py and figure7.py."""
