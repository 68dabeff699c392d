import bz2
import hashlib
from importlib import resources

from drip_tf.datasets.adult import load_adult


def test_the_embedded_file_is_the_original():
    packed = resources.files("drip_tf.datasets").joinpath("adult.data.bz2").read_bytes()
    original = "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"
    assert hashlib.sha256(bz2.decompress(packed)).hexdigest() == original


def test_every_person_is_in_one_of_the_two_parts():
    train, test = load_adult()
    assert (len(train), len(test)) == (20_000, 12_561)
    sexes = train["sex"].value_counts() + test["sex"].value_counts()
    assert sexes.to_dict() == {"Male": 21_790, "Female": 10_771}
    first = train.loc[0, ["age", "workclass", "hours_per_week", "income"]]
    assert first.tolist() == [39, "State-gov", 40, "<=50K"]
