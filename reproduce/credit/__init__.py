"""The German credit experiment (section VI-B), for table3.py and tradeoff.py."""
