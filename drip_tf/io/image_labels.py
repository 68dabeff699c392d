"""The labels of a folder's images: the rows of a table, or the names of their subfolders."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd

from drip_tf.errors import DripError, notice
from drip_tf.names import fold, listing

# The splits of a data set often reuse file names, and differ only in a folder of such a name.
_SPLIT = re.compile(
    r"(?:^|[\W_])(?:train(?:ing)?|val(?:id|idation)?|dev|test(?:ing)?)(?:$|[\W\d_])"
)
_FILE_COLUMN = "/"  # no label has this name


class _Match(NamedTuple):
    name: str | None = None  # the image that an entry means
    elsewhere: str | None = None  # or its folder, if it means a file of that name in another one


def match_labels(
    names: Sequence[str], labels: pd.DataFrame, folder: Path
) -> tuple[list[str], pd.DataFrame]:
    """The images that have labels, and their rows without the column that names them."""
    finder = _Finder(names, folder)
    matches = {key: list(map(finder.find, labels[key])) for key in labels.columns}
    column = _naming_column(matches, folder, example=names[0])
    found = [match.name for match in matches[column]]
    rows = {name: row for row, name in enumerate(found) if name is not None}
    counts = Counter(found)
    twice = [name for name in rows if counts[name] > 1]
    if twice:
        raise DripError(
            f"the labels have more than one row for {listing(twice, most=5)}. "
            "Keep one row for each image."
        )
    absent = [entry for entry, name in zip(labels[column], found, strict=True) if name is None]
    if absent:
        notice(
            f"{len(absent)} row(s) of the labels name no single image in {folder}: "
            f"{listing(absent, most=5)}."
        )
    unlabelled = [name for name in names if name not in rows]
    if unlabelled:
        notice(
            f"Left out {len(unlabelled)} image(s) without a row in the labels: "
            f"{listing(unlabelled, most=5)}."
        )
    labelled = [name for name in names if name in rows]
    return labelled, labels.iloc[[rows[name] for name in labelled]].drop(columns=[column])


def subfolder_labels(names: Sequence[str], wanted: Sequence[str], folder: Path) -> pd.DataFrame:
    """The `wanted` labels as a table for `match_labels`, from the images' subfolders.

    The levels of subfolders are the labels `folder1`, `folder2` and so on. Where there is one level
    and one label, that may have any name.
    """
    paths = [name.split("/")[:-1] for name in names]
    levels = [f"folder{depth + 1}" for depth in range(max(map(len, paths)))]
    if not levels:
        raise DripError(
            f"the images in {folder} need labels. Give --labels FILE.csv, with a column of file "
            "names and one for each label, or put each class in a subfolder of its own."
        )
    wanted = list(dict.fromkeys(wanted))
    if len(levels) == len(wanted) == 1:
        levels = wanted
    if not set(wanted) <= set(levels):
        raise DripError(
            f"without --labels FILE.csv, the labels of {folder} are its levels of subfolders: "
            f"{listing(levels)}. Name those in place of {listing(wanted)}, or give the file."
        )
    table = pd.DataFrame(paths, columns=levels, dtype="str")[wanted]
    for name in wanted:
        classes = listing(sorted(table[name].dropna().unique()), most=5)
        notice(f'The label "{name}" is read from the subfolders of {folder}: {classes}.')
    return table.assign(**{_FILE_COLUMN: names})


class _Finder:
    """Finds an image by its path, or else by path or bare name, in any case and without suffix."""

    def __init__(self, names: Sequence[str], folder: Path) -> None:
        self._exact = set(names)
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for name in names:
            path = PurePosixPath(name)
            for spelling in (name, path.name, path.with_suffix(""), path.stem):
                self._spellings[fold(spelling)].add(name)
        paths = (folder.absolute(), folder.resolve())
        self._own_names = {fold(path.name) for path in paths}
        self._own_folders = set(map(fold, paths[0].parts + paths[1].parts))

    def find(self, entry: object) -> _Match:
        text = str(entry).strip().replace("\\", "/").removeprefix("./")
        if text in self._exact:
            return _Match(text)
        parts = text.split("/")
        for start in range(len(parts)):  # the entry may begin with the folder's own path
            found = self._spellings.get(fold("/".join(parts[start:])))
            if not found:
                continue
            if not self._leads_here(parts[:start]):
                return _Match(elsewhere="/".join(parts[:start]))
            return _Match(min(found)) if len(found) == 1 else _Match()
        return _Match()

    def _leads_here(self, prefix: list[str]) -> bool:
        """The folder may have been moved, but it has kept its name and its split."""
        folders = [fold(part) for part in prefix if part not in ("", ".", "..")]
        if not folders:
            return True
        splits = {name for name in folders if _SPLIT.search(name)}
        return folders[-1] in self._own_names and splits <= self._own_folders


def _naming_column(matches: dict[Hashable, list[_Match]], folder: Path, example: str) -> Hashable:
    """The column of the labels that names most images."""
    found = {key: [match.name for match in column] for key, column in matches.items()}
    counts = {key: len(set(names) - {None}) for key, names in found.items()}
    # Were the paths passed over, a column of numbers could be taken for the names instead.
    for key, column in matches.items():
        elsewhere = [match.elsewhere for match in column if match.elsewhere]
        if elsewhere and not counts[key] and len(elsewhere) >= max(counts.values()) / 2:
            raise DripError(
                f'the labels name images in "{elsewhere[0]}/", but the folder is {folder}. Give '
                f'its own labels. If these are its own, take "{elsewhere[0]}/" off the names.'
            )
    if not any(counts.values()):
        raise DripError(
            f"no column of the labels names the images in {folder}. "
            f'Add one, with names like "{example}".'
        )
    best = max(counts, key=counts.__getitem__)
    for rival, count in counts.items():
        if count == counts[best] and found[rival] != found[best]:
            raise DripError(
                f'the columns "{best}" and "{rival}" of the labels could both name the images. '
                f'Write the names with their suffix, like "{example}", in one column only.'
            )
    return best
