"""The paper's figures for its Tables I to III, and the text that sets ours beside them."""

import numpy as np
from common.results import Results, markdown_table

from closed.data import Sets

PAPER = {
    "baseline": {
        "utility": 0.9607,
        "privacy": 0.0672,
        "svm_accuracy": 0.9673,
        "forest_accuracy": 0.9537,
        "user_auc": 0.9610,
    },
    "projection": {
        "utility": 0.9600,
        "privacy": 0.8892,
        "svm_accuracy": 0.4581,
        "user_auc": 0.9608,
    },
    "mmd": {
        "utility": 0.9493,
        "privacy": 0.8713,
        "svm_accuracy": 0.5027,
        "forest_accuracy": 0.5384,
        "user_auc": 0.9507,
    },
}
NAMES = {
    "baseline": "Table I: no sanitizer",
    "projection": "Table II: projection",
    "mmd": "Table III: MMD",
    "drip-tuned": "VectorSanitizer (not the paper's)",
}
HEADLINE = {"utility": "utility", "privacy": "privacy", "leak": "informed leak"}
_CLOSED = {
    "utility": "Utility metric",
    "privacy": "Privacy metric",
    "svm_accuracy": "Users: gender, SVM",
    "forest_accuracy": "Users: gender, forest",
    "user_auc": "Users: verification AUC",
}
_ATTACKS = {
    "leak": "Informed: leak",
    "informed_accuracy": "Informed: accuracy",
    "retrained_leak": "Retrained: leak",
    "retrained_accuracy": "Retrained: accuracy",
}
_VERIFICATION = {
    "auc_loss": "Loss of AUC",
    "true_accepts": "True accepts at 0.1% false",
    "raw_gallery_auc": "AUC, raw gallery",
    "raw_gallery_true_accepts": "True accepts, raw gallery",
}
# What guessing scores, where that is not an accuracy or an AUC.
_GUESSING = {
    "privacy": "1.000",
    "leak": "0.000",
    "retrained_leak": "0.000",
    "auc_loss": "",
    "true_accepts": "0.001",
    "raw_gallery_true_accepts": "0.001",
}


def report(results: Results, about: str, sets: Sets) -> str:
    sizes = sets.sizes()
    classes = len(np.unique(sets.train["gender"]))
    parts = [
        "# Closed-environment privacy",
        f"{about} {sizes['train']:,} training, {sizes['test']:,} test and {sizes['users']:,} user "
        "vectors. ± is the standard deviation over seeds.",
        "## Threat model: closed",
        "The classifiers are trained on raw vectors.",
        _table(results, _CLOSED, classes),
        "## Threat models: informed and retrained",
        "A retrained attacker learns from one release of some test and user people's vectors, and "
        "is scored on the others'. An informed attacker holds the sanitizer and the labelled "
        "training vectors as well. The strongest of each kind counts.",
        _table(results, _ATTACKS, classes),
        "## Verification",
        _table(results, _VERIFICATION, classes),
    ]
    return "\n\n".join(parts)


def _table(results: Results, columns: dict[str, str], classes: int) -> str:
    lines = [["", *columns.values()]]
    for row, title in NAMES.items():
        cells = [_cell(results, row, metric) for metric in columns]
        lines.append([title, *cells])
    guesses = [_guess(metric, classes) for metric in columns]
    return markdown_table([*lines, ["guessing", *guesses]])


def _cell(results: Results, row: str, metric: str) -> str:
    is_auc = "auc" in metric or metric == "utility"  # these differ only in the fourth digit
    absent = "not declared" if metric in _CLOSED else "not run"
    return results.text(row, metric, digits=4 if is_auc else 3) or absent


def _guess(metric: str, classes: int) -> str:
    if "accuracy" in metric:
        return f"{1 / classes:.3f}"
    return _GUESSING.get(metric, "0.500")
