"""Secrets that a reader could get from a release, however oddly they are carried."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression

from drip_tf import DripError, audit
from drip_tf.auditing import attackers
from drip_tf.auditing.features.attack import AttackFeatures
from drip_tf.auditing.leak import point
from drip_tf.auditing.learners import Boosting, Trained
from drip_tf.data.labels import Label

pytestmark = pytest.mark.slow

ROWS = 600
START = pd.Timestamp("2023-01-01")

# Each gives whole numbers of which the secret, 0 or 1, can be read.
CARRIERS = {
    "size": lambda n, s: n % 5000 + 5000 * s,
    "middle or ends": lambda n, s: np.where(s, 4000 + n % 2000, n % 3000 + 7000 * (n % 2)),
    "parity": lambda n, s: 2 * n + s,
    "round tens": lambda n, s: 10 * n + s * (1 + n % 9),
    "round minutes": lambda n, s: 60 * n + s * (1 + n % 59),
    "ending in 99": lambda n, s: 100 * n + np.where(s, 99, n % 99),
    "a third": lambda n, s: 3 * n + s * (1 + n % 2),
    "the last digit but one": lambda n, s: 100 * n + 10 * (5 * s + n % 5) + n // 7 % 10,
}
# Each writes whole numbers as a column of another type, without losing a digit.
TYPES = {
    "whole": lambda k: k,
    "nullable": lambda k: pd.array(np.where(np.arange(ROWS) % 50 == 0, None, k), dtype="Int64"),
    "cents": lambda k: k / 100,
    "negative": lambda k: -k,
    "beside a fill value": lambda k: np.where(np.arange(ROWS) % 50 == 0, 9.97e36, k),
    "over 2^53": lambda k: k + 9 * 10**18,
    "time": lambda k: START + pd.to_timedelta(k, unit="s"),
    "time with a zone": lambda k: START.tz_localize("Asia/Kolkata") + pd.to_timedelta(k, unit="s"),
    "duration": lambda k: pd.to_timedelta(k, unit="s"),
    "identifier": lambda k: [f"AB-{number:09}" for number in k],
    "price as text": lambda k: [f"${number / 100:.2f}" for number in k],
    "category": lambda k: pd.Categorical(k),
    "list": lambda k: [[0.5, float(number)] for number in k],
    "list as text": lambda k: [f"[0.5, {number}]" for number in k],
    "record": lambda k: [{"a": 1, "b": {"c": int(number)}} for number in k],
}


@pytest.fixture(autouse=True, scope="module")
def quick_attackers():
    """Without the network, which is slow. Fewer attackers make these tests only harder to pass."""
    whole = attackers.default_attackers

    def without_network(kind, seed=0):
        return {name: each for name, each in whole(kind, seed=seed).items() if name != "network"}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attackers, "default_attackers", without_network)
        yield


def planted(carrier, kind, seed):
    generator = np.random.default_rng(seed)
    secret = generator.integers(2, size=ROWS)
    numbers = CARRIERS[carrier](generator.integers(10**5, size=ROWS), secret)
    return pd.DataFrame(
        {"column": TYPES[kind](numbers), "noise": generator.normal(size=ROWS)}
    ), secret


plantings = (st.sampled_from(list(CARRIERS)), st.sampled_from(list(TYPES)), st.integers(0, 999))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(*plantings)
def test_a_secret_in_any_type_of_column_is_among_the_attackers_clues(carrier, kind, seed):
    frame, values = planted(carrier, kind, seed)
    secret = Label.of(values)
    clues = AttackFeatures(frame, [secret]).transform(frame)
    guess = Trained(Boosting("classes"), clues[:400], secret[:400]).predict(clues[400:])
    assert point(secret[400:], guess) > 0.85


@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(*plantings)
def test_the_audit_fails_a_planted_secret_and_names_its_column(carrier, kind, seed):
    frame, secret = planted(carrier, kind, seed)
    report = audit(frame, frame, private=secret, max_leak=0.5)
    assert report.verdict() == "fail"
    assert report.secrets[0].proxies[0].column == "column"


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("carrier", ["parity", "a third", "round minutes"])
def test_the_endings_of_numbers_too_large_for_a_float_are_read(carrier, sign):
    generator = np.random.default_rng(0)
    values = generator.integers(2, size=ROWS)
    numbers = CARRIERS[carrier](generator.integers(10**16, 10**17, size=ROWS), values)
    secret = Label.of(values)
    frame = pd.DataFrame({"hash": sign * numbers})
    clues = AttackFeatures(frame, [secret]).transform(frame)
    guess = Trained(Boosting("classes"), clues[:400], secret[:400]).predict(clues[400:])
    assert point(secret[400:], guess) > 0.95


def test_details_of_noise_are_not_chosen():
    chosen = 0
    for seed in range(30):
        frame, _ = planted("parity", "cents", seed)
        unrelated = Label.of(np.random.default_rng(seed + 1000).random(ROWS) < 0.1)
        chosen += bool(AttackFeatures(frame, [unrelated]).telling)
    assert chosen <= 1


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def leak_of(release, secret, **options):
    release = pd.DataFrame(release)
    return audit(release, release, private=pd.Series(secret, name="secret"), **options)


@pytest.mark.parametrize("share", [0.01, 0.55])
def test_a_fill_value_does_not_flatten_the_rest_of_its_column(generator, share):
    secret = generator.integers(2, size=1500)
    height = generator.normal(165 + 12 * secret, 6)
    filled = generator.random(1500) < share
    exact = (1 - share) ** 2 * (2 * norm.cdf(2**0.5) - 1)
    assert leak_of({"height": np.where(filled, 9.97e36, height)}, secret).leak > exact - 0.05


@pytest.mark.parametrize("as_text", [True, False])
def test_the_offset_of_a_time_is_read(generator, as_text):
    secret = generator.integers(2, size=300)
    moments = START.tz_localize("UTC") + pd.to_timedelta(generator.integers(10**7, size=300), "s")
    zones = np.where(secret, "-05:00", "+05:00")
    times = [moment.tz_convert(zone) for moment, zone in zip(moments, zones, strict=True)]
    seen = [time.isoformat() for time in times] if as_text else pd.Series(times, dtype=object)
    assert leak_of({"seen": seen}, secret).leak > 0.98


def test_a_release_that_narrows_a_number_to_two_values_leaks_its_middle(generator):
    age = generator.integers(20, 81, size=600)
    report = leak_of({"distance": np.abs(age - 50)}, age)
    assert report.leak > 0.9
    assert report.exposure[0].worst_class.split()[1] == "to"


@pytest.mark.parametrize("as_text", [True, False])
def test_one_code_among_many_that_a_column_names_is_found(generator, as_text):
    code = generator.integers(40, size=1600)
    drug = np.where(code == 17, "rare", generator.choice(["a", "b", "c"], 1600))
    secret = [f"dx{number}" for number in code] if as_text else code
    report = leak_of({"drug": drug}, secret)
    assert report.leak_interval[0] > 0.8
    assert as_text or report.secrets[0].proxies[0].after > 0.9


def test_a_secret_in_the_index_is_in_the_release(people, release):
    report = audit(people, people.drop(columns="approved").set_index("sex"), private="sex")
    assert report.leak == 1
    assert "itself is in the release" in report.warnings[0]
    unnamed = release.set_axis(people.sex.to_numpy())
    assert audit(people, unnamed, private="sex").leak == 1


def test_row_numbers_from_a_sorted_table_give_the_secret_away_after_a_shuffle(people, release):
    order = people.sex.argsort()
    raw, released = (
        frame.iloc[order].reset_index(drop=True).sample(frac=1, random_state=0)
        for frame in (people, release)
    )
    assert audit(raw, released, private="sex").leak > 0.95
    assert audit(raw, released.reset_index(drop=True), private="sex").leak_interval[0] == 0


def test_labels_that_could_belong_to_other_rows_are_refused(people):
    rows = people[["height"]].sample(frac=1, random_state=0)
    with pytest.raises(DripError, match=r"labels\.loc\[rows\.index\].*labels\.to_numpy\(\)"):
        audit(rows, rows, private=people.sex)
    assert audit(rows, rows, private=people.sex.loc[rows.index]).leak > 0.7


@pytest.mark.parametrize("carried_by", ["mean", "spread"])
def test_a_persons_rows_are_pooled(generator, carried_by):
    person = np.repeat(np.arange(400), 6)
    secret = generator.integers(2, size=400)[person]
    noise = generator.normal(size=2400)
    own = generator.normal(size=400)[person] * np.sqrt(1 - 0.75 * secret)
    x = (
        noise + 0.35 * secret
        if carried_by == "mean"
        else own + noise * np.sqrt(0.05 + 0.75 * secret)
    )
    report = leak_of({"x": x}, secret, groups=person)
    single = [a for a in report.secrets[0].attacks if not a.attacker.startswith("pooled")]
    assert max(attack.leak.value for attack in single) < 0.27
    if carried_by == "mean":
        assert report.leak == pytest.approx(2 * norm.cdf(0.35 * 3**0.5) - 1, abs=0.08)
    else:
        assert report.leak > 0.9


def test_noise_with_twenty_classes_does_not_fail_and_the_labels_are_doubted(generator):
    secret = [f"class {number}" for number in generator.integers(20, size=400)]
    report = leak_of(generator.normal(size=(400, 3)), secret)
    assert report.verdict() != "fail"
    assert "Check that the labels belong to these records" in report.warnings[0]


def test_a_fully_exposed_few_are_warned_of_beside_a_low_leak(generator):
    secret = generator.integers(2, size=6000)
    clinic = np.where(generator.random(6000) < 0.02, secret + 1, 0)
    raw = pd.DataFrame({"clinic": clinic, "noise": generator.normal(size=6000), "secret": secret})
    report = audit(raw, raw[["clinic", "noise"]], private="secret", max_leak=0.2)
    (exposure,) = report.exposure
    assert report.leak_interval[1] < 0.2
    assert exposure.singled_out.precision > 0.9
    assert exposure.surest[0].precision > 0.9 > 0.65 > exposure.surest[1].precision
    assert exposure.surest[0].base_rate == pytest.approx(0.5, abs=0.02)
    assert any("A few people's" in warning for warning in report.warnings)


def between_columns(kind, secret, generator):
    large = generator.lognormal(11, 1, (3, len(secret))).round(2)
    small = generator.uniform(5, 20, len(secret)).round(2) + 20 * secret
    start = START + pd.to_timedelta(generator.integers(10**8, size=len(secret)), "s")
    codes = generator.integers(501, 1500, size=(len(secret), 25))
    codes[secret == 1, generator.integers(25, size=secret.sum())] = 500
    return {
        "duration": {"start": start, "end": start + pd.to_timedelta(small.round(), "m")},
        "fee": {"gross": large[0], "net": large[0] - small},
        "rate": {"gross": large[0], "net": large[0] * (1 - small / 1000)},
        "total": {"a": large[0], "b": large[1], "c": large[2], "total": large.sum(axis=0) + small},
        "code in a list": {"codes": codes.tolist()},
    }[kind]


@pytest.mark.parametrize("kind", ["duration", "fee", "rate", "total", "code in a list"])
def test_a_secret_that_no_single_value_shows_is_among_the_clues(generator, kind):
    values = generator.integers(2, size=ROWS)
    frame = pd.DataFrame(between_columns(kind, values, generator))
    secret = Label.of(values)
    clues = AttackFeatures(frame, [secret]).transform(frame)
    guess = Trained(Boosting("classes"), clues[:400], secret[:400]).predict(clues[400:])
    assert point(secret[400:], guess) > 0.95


def test_ascending_identifiers_in_the_index_are_read_too(people, release):
    numbers = 10 * np.arange(400) + (people.sex == "male").to_numpy()
    assert audit(people, release.set_axis(numbers), private="sex").leak > 0.98


def test_a_named_index_moves_no_position_and_is_no_input_of_the_service(people):
    raw = people[["height", "income"]].assign(male=people.sex == "male").rename_axis("id")
    service = LinearRegression().fit(raw[["height", "income"]].to_numpy(), raw.income)
    report = audit(raw, raw[["height", "income"]], private=-1, legacy=service)
    assert report.secrets[0].name == "male"
    assert report.utility[0].legacy == pytest.approx(1)


def test_a_fill_value_in_a_numeric_secret_does_not_blind_the_attackers(cross_fit, generator):
    x = generator.normal(size=(400, 10))
    secret = np.where(np.arange(400) % 80 == 0, 999_999, x.sum(axis=1))
    (linear,) = cross_fit(x, Label.of(secret), attackers={"linear": LinearRegression()})
    assert linear.leak.value > 0.9


def test_a_few_large_groups_do_not_turn_noise_into_a_leak(cross_fit, generator):
    sites = np.arange(400) % 5
    secrets = generator.integers(2, size=(40, 400))
    linear = {"linear": LogisticRegression()}
    x = generator.normal(size=(400, 3))
    leaks = [cross_fit(x, Label.of(s), attackers=linear, groups=sites)[0].leak for s in secrets]
    assert sum(leak.low > 0 for leak in leaks) <= 2


def test_digits_are_read_in_an_array_that_is_taken_for_vectors(generator):
    secret = generator.integers(2, size=150)
    amounts = generator.integers(1000, size=(150, 2)) + 0.0
    amounts[:, 0] += secret * generator.integers(1, 100, size=150) / 100
    report = audit(amounts, amounts, private=secret)
    assert (report.kind, report.leak > 0.95) == ("vector", True)


@pytest.mark.parametrize("shown_by", ["ratio", "equality"])
def test_a_secret_in_the_ratio_or_the_equality_of_two_amounts_fails(generator, shown_by):
    secret = generator.integers(2, size=ROWS)
    bill, *others = generator.lognormal(8, 1.5, (6, ROWS)).round()
    share = generator.uniform(0.9, 1.0, ROWS) + 0.1 * secret
    if shown_by == "equality":
        share = np.where(secret, 1, generator.uniform(0.9, 1.1, ROWS))
    columns = {"bill": bill, **dict(enumerate(others)), "paid": (bill * share).round()}
    assert leak_of(columns, secret).leak_interval[0] > 0.8


def test_a_secret_on_a_persons_first_row_alone_holds_for_the_others(generator):
    person = np.repeat(np.arange(150), 4)
    male = generator.integers(2, size=150)[person]
    first = np.arange(600) % 4 == 0
    release = {"hb": np.where(first, np.nan, generator.normal(12 + 3 * male, 0.5))}
    assert leak_of(release, np.where(first, male, np.nan), groups=person).leak > 0.95
