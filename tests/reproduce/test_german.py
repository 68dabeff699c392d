import hashlib
from importlib import resources

from credit.folds import as_codes
from credit.german import load_german_credit


def test_the_embedded_file_is_the_original():
    content = resources.files("credit").joinpath("german.data").read_bytes()
    original = "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871"
    assert hashlib.sha256(content).hexdigest() == original


def test_it_reads_as_its_documentation_says():
    frame = load_german_credit()
    assert frame["credit"].value_counts().to_dict() == {"good": 700, "bad": 300}
    purposes = frame["purpose"].value_counts()
    assert purposes[["new car", "television", "vacation", "other"]].tolist() == [234, 280, 0, 12]
    # The file's first line:
    # A11 6 A34 A43 1169 A65 A75 4 A93 A101 4 A121 67 A143 A152 2 A173 1 A192 A201 1
    first = [0, 6, 4, 3, 1169, 4, 4, 4, 2, 0, 4, 0, 67, 2, 1, 2, 2, 1, 1, 0, 0]
    assert as_codes(frame)[0].tolist() == first
