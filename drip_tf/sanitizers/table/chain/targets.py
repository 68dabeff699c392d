"""What the reader learns of each row: the service's score, and what the row tells of a secret."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from drip_tf.data.labels import Label
from drip_tf.limits import SMALL_TABLE
from drip_tf.sanitizers.codes.targets import SecretTargets
from drip_tf.sanitizers.table.teaching.population import Population

_TAILS = (0.5, 99.5)  # percentiles of a score, beyond which it counts as no larger
_DECISION_WEIGHT = 0.5  # of the side of the threshold, against the score itself
_TAIL_SHARE = 0.03  # of the rows, over which a tail fades: about the thinnest band that is audited
# The ranks of narrow bands, such as the mid-twenties of an age, which a large table can give away.
_BANDS = (0.17, 0.33, 0.56, 0.8)
_BAND_REACH = 0.09
_UNIT_RANK = 12**0.5  # times a centred rank has unit variance


def secret_targets(population: Population, index: int) -> SecretTargets:
    secret = population.secrets[index]
    expected = population.labels[index]
    if secret.classes is None:
        return _number_targets(population, secret, expected)
    true = secret.values[:, None] == np.arange(len(secret.classes))
    true = np.where(secret.known[:, None], true, np.nan)
    first = 1 if len(secret.classes) == 2 else 0  # one of two classes says it all
    return SecretTargets(expected[:, first:], true[population.labelled, first:])


def _number_targets(population: Population, secret: Label, expected: np.ndarray) -> SecretTargets:
    rank = secret.values / _UNIT_RANK + 0.5
    remoteness = (2 * rank - 1) ** 2
    shapes = [remoteness, np.exp(-rank / _TAIL_SHARE), np.exp((rank - 1) / _TAIL_SHARE)]
    if len(rank) >= SMALL_TABLE:
        shapes += [np.exp(-(((rank - centre) / _BAND_REACH) ** 2)) for centre in _BANDS]
    guesses = [expected / _UNIT_RANK + 0.5]
    for shape in shapes:
        teacher = population.teach(replace(secret, values=shape))
        guesses.append(teacher.scores(population.frame))
    true = np.column_stack([rank, *shapes])
    return SecretTargets(np.hstack(guesses).clip(0, 1), true[population.labelled])


def score_targets(population: Population) -> np.ndarray:
    """(rows, outputs) between 0 and 1, on a scale on which a shift costs its square.

    It is half the score and half its rank, since services are judged by both. With a threshold,
    or with margins, the scale has a step where the decision changes.
    """
    answers = population.answers
    if answers is None:
        return np.zeros((len(population.frame), 0))
    rule = answers.service.rule
    scores = answers.values
    if len(rule.classes or ()) == 2:
        scores = scores[:, 1:]
    low, high = np.percentile(scores, _TAILS, axis=0)
    scaled = (scores.clip(low, high) - low) / np.maximum(high - low, 1e-12)
    rank = (rankdata(scores, axis=0) - 0.5) / len(scores)
    targets = (scaled + rank) / 2
    if rule.cut is None and not rule.margins:
        return targets
    stepped = [1] if scores.shape[1] == 1 else np.arange(rule.outputs)
    decision = answers.decisions[:, None] == stepped
    return (1 - _DECISION_WEIGHT) * targets + _DECISION_WEIGHT * decision
