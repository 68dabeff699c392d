from dataclasses import replace

import numpy as np
import pytest

from drip_tf.auditing.bound.proof import Codes, prove
from drip_tf.auditing.report.data import Attack, Proof, SecretAudit, SecretBound
from drip_tf.auditing.report.views import AuditReport
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label

pytestmark = pytest.mark.slow


def codes(number, kept=None):
    number = np.asarray(number, dtype=int)
    kept = np.zeros(len(number), dtype=int) if kept is None else np.asarray(kept, dtype=int)
    return Codes(np.eye(number.max() + 1)[number], kept)


def proven(number, secret, people=None):
    return prove([codes(number)], [Label.of(secret, "s")], people, 0)


SECRET = np.arange(4000) % 2
UNRELATED = np.arange(4000) // 2 % 2


def test_a_known_leak_is_estimated_exactly_and_bounded_closely():
    number = np.where(np.arange(4000) < 1200, SECRET, UNRELATED)
    (bound,) = proven(number, SECRET).secrets
    assert bound.estimate == pytest.approx(0.3)
    assert 0.33 < bound.bound < 0.35


def test_kept_cells_count_together_with_the_drawn_code():
    secret = [Label.of(SECRET)]
    assert prove([codes(UNRELATED)], secret, None, 0).bound < 0.05
    assert prove([codes(UNRELATED, kept=UNRELATED ^ SECRET)], secret, None, 0).bound == 1


def test_the_worst_way_and_the_worst_secret_set_the_bound():
    secrets = [Label.of(SECRET), Label.of(UNRELATED)]
    assert prove([codes(UNRELATED), codes(SECRET)], secrets[:1], None, 0).bound == 1
    first, second = prove([codes(UNRELATED)], secrets, None, 0).secrets
    assert first.bound < 0.05 < second.bound


def test_copies_of_a_person_add_no_confidence():
    once = proven(UNRELATED[:400], SECRET[:400])
    copied = proven(np.tile(UNRELATED[:400], 10), SECRET, np.tile(np.arange(400), 10))
    assert copied.bound == pytest.approx(once.bound)
    assert "several records" in copied.not_covered[0]
    assert not once.not_covered


def test_a_secret_that_changes_within_a_person_is_not_averaged_away():
    assert proven(SECRET, SECRET, np.arange(4000) // 2).bound == 1


def test_people_whose_secret_is_unknown_are_not_counted():
    secret = np.where(np.arange(4000) < 400, SECRET, np.nan)
    assert proven(UNRELATED, secret).bound == proven(UNRELATED[:400], SECRET[:400]).bound


def test_a_rare_class_is_named_as_not_covered():
    secret = np.array(["a", "b", "c"])[np.arange(4000) % 3]
    secret[:8] = "d"
    proof = proven(secret == "c", secret)
    (bound,) = proof.secrets
    assert (bound.covered, bound.worst, bound.people) == (("a", "b", "c"), "c", 3600)
    assert "rare classes" in proof.not_covered[0]


def test_a_band_in_the_middle_of_a_number_is_covered():
    age = np.random.default_rng(0).uniform(0, 100, 4000)
    proof = proven(np.abs(age - 50) < 25, age)
    assert proof.secrets[0].estimate > 0.85
    assert len(proof.secrets[0].covered) == 6
    assert "rank correlation" in proof.not_covered[0]


def report(bound, found, not_covered=()):
    secret = SecretAudit("s", "classes", 1000, (Attack("a", "informed", "release", found),))
    proof = Proof(0.95, 4, (SecretBound("s", bound, 0.02, 1000, ("x",), "x"),), not_covered)
    return AuditReport("table", (secret,), proof=proof)


@pytest.mark.parametrize(
    ("bound", "found", "not_covered", "verdict"),
    [
        (0.08, Estimate(0.05, 0.0, 0.12), (), "pass"),
        (0.08, Estimate(0.05, 0.0, 0.12), ("bands",), "inconclusive"),
        (0.08, Estimate(0.10, 0.09, 0.11), (), "inconclusive"),
        (0.15, Estimate(0.01, 0.0, 0.05), (), "inconclusive"),
        (0.08, Estimate(0.3, 0.2, 0.4), (), "fail"),
    ],
)
def test_the_verdict_rests_on_the_bound_as_far_as_that_goes(bound, found, not_covered, verdict):
    judged = report(bound, found, not_covered)
    assert judged.verdict() == verdict
    assert f"Verdict: {verdict}" in judged.summary()
    assert ("(this does not cover bands)" in judged.summary()) == bool(not_covered)
    assert (judged.rows_needed() is not None) == (verdict == "inconclusive")


def test_rows_needed_grow_with_the_square_of_the_bound():
    assert report(0.2, Estimate(0.0, 0.0, 0.05)).rows_needed() == 4800


def test_every_view_has_the_bound_rounded_up_and_its_terms():
    judged = report(0.0801, Estimate(0.01, 0.0, 0.05))
    for view in (judged.summary(), judged.to_html()):
        assert "gets a leak over 0.081" in view
        assert "no other column about the person" in view
    assert judged.to_dict()["bound"] == 0.0801
    assert AuditReport.from_dict(judged.to_dict()) == judged
    assert replace(judged, proof=None).to_dict()["bound"] is None
