"""`ImageSanitizer` with its defaults on UTKFace: hide gender, and keep the age group.

The faces are those of Table II, in which age says nothing of gender. It reads them as the
reproduction does, so run it as `PYTHONPATH=reproduce python benchmarks/utkface.py`.
"""

import argparse
import time

import numpy as np
from faces.data import split_faces
from faces.utkface import HOW_TO_GET, find_utkface, load_utkface

from drip_tf import ImageSanitizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="the aligned faces (DRIP_DATA/utkface)")
    parser.add_argument("--checkpoint", metavar="DIR", help="a folder from which to resume")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    path = find_utkface(options.data)
    if path is None:
        parser.error(HOW_TO_GET)
    split = split_faces(load_utkface(path)[0])
    parts = (split.train, split.validation, split.test)  # `fit` makes a split of its own

    start = time.process_time()
    sanitizer = ImageSanitizer(checkpoint=options.checkpoint, random_state=options.seed).fit(
        np.concatenate([part.pixels for part in parts]),
        private={"gender": np.concatenate([part.gender for part in parts])},
        public={"age": np.concatenate([part.elder for part in parts])},
    )
    minutes = (time.process_time() - start) / 60
    assert sanitizer.audit_ is not None
    print(sanitizer.audit_.summary(details=True))
    print(
        f"\nIt holds {sanitizer.hold_:.2f} of the code, and took {minutes:.0f} processor minutes."
    )


if __name__ == "__main__":
    main()
