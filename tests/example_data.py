"""The files and variables that the manual's examples take for granted, made on first use."""

import json
import re
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from drip_tf import ImageSanitizer, TableSanitizer
from drip_tf.datasets import adult

KEY = b"an example key, which guards nothing"
PEOPLE = 160


def invented_people(seed):
    """Gender shows at the top of an image and in one coordinate, and the age group elsewhere."""
    generator = np.random.default_rng(seed)
    gender, age_group = generator.integers(2, size=(2, PEOPLE))
    images = generator.normal(100, 10, (PEOPLE, 16, 16))
    images[:, :4] += 40 * gender[:, None, None]
    images[:, 4:8] += 60 * age_group[:, None, None]
    embeddings = generator.normal(size=(PEOPLE, 8))
    embeddings[:, :2] += 3 * np.column_stack([gender, age_group])
    return {
        "images": images.astype(np.uint8),
        "embeddings": embeddings,
        "gender": np.array(["female", "male"])[gender],
        "age_group": np.array(["old", "young"])[age_group],
        "identity": np.arange(PEOPLE) + seed * PEOPLE,
    }


KNOWN = invented_people(0)
NEW = invented_people(1)
OWN_ARRAYS = KNOWN | {f"new_{name}": values for name, values in NEW.items()}


class Cupboard:
    def lay_out(self, example):
        """Write those of the files that the example names, and that are not there yet."""
        writers = {
            "train.csv": lambda path: self.train.to_csv(path, index=False),
            "test.csv": lambda path: self.test.to_csv(path, index=False),
            "release.csv": lambda path: self.release.to_csv(path, index=False),
            "adult.drip": lambda path: self.sanitizer.save(path),
            "record.json": lambda path: path.write_text(json.dumps(self.record)),
            "photos": lambda path: write_photos(KNOWN, path),
            "new_photos": lambda path: write_photos(NEW, path),
            "labels.csv": lambda path: write_labels(KNOWN, path),
            "new_labels.csv": lambda path: write_labels(NEW, path),
            "known.npz": lambda path: write_vectors(KNOWN, path),
            "new.npz": lambda path: write_vectors(NEW, path),
            "faces.drip": lambda path: self.of_images.save(path),
        }
        for name in writers.keys() & re.findall(r"[\w.]+", example):
            if not Path(name).exists():
                writers[name](Path(name))

    def values_for(self, example):
        """The variables that the example names."""
        own = {name for name, value in vars(Cupboard).items() if type(value) is cached_property}
        named = set(re.findall(r"\w+", example))
        return OWN_ARRAYS | {name: getattr(self, name) for name in own & named}

    @cached_property
    def train(self):
        return adult.load_adult()[0]

    @cached_property
    def test(self):
        return adult.load_adult()[1]

    @cached_property
    def sanitizer(self):
        return TableSanitizer(private="sex", public="income", random_state=0).fit(self.train)

    @cached_property
    def release(self):
        return self.sanitizer.transform(self.test)

    @cached_property
    def record(self):
        return self.test.head(1).to_dict("records")[0]

    @cached_property
    def of_images(self):
        return ImageSanitizer().fit(KNOWN["images"], private=KNOWN["gender"])


def photo_names(people):
    parts = zip(people["gender"], people["age_group"], people["identity"], strict=True)
    return [f"{gender}/{age_group}/{identity}.png" for gender, age_group, identity in parts]


def write_photos(people, folder):
    for name, image in zip(photo_names(people), people["images"], strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)


def write_vectors(people, path):
    labels = {name: people[name] for name in ("gender", "age_group", "identity")}
    np.savez(path, embedding=people["embeddings"], **labels)


def write_labels(people, path):
    labels = {name: people[name] for name in ("gender", "age_group", "identity")}
    pd.DataFrame({"file": photo_names(people), **labels}).to_csv(path, index=False)
