"""The sentences about the leak and the verdict, which text, JSON and the page share."""

from dataclasses import replace

from drip_tf.auditing.report.data import (
    CLOSED,
    INFORMED,
    RAW,
    RETRAINED,
    Audit,
    Exposure,
    Proof,
    Proxy,
    SecretAudit,
    Surest,
    View,
)
from drip_tf.auditing.report.figures import joined, rounded_up, two_digits
from drip_tf.data.estimate import Estimate
from drip_tf.names import option

SUBJECTS = {"table": "a table", "image": "images", "vector": "embeddings"}
_THREAT_MODELS = {
    "informed": (
        "The attacker holds the sanitizer and labelled raw records, and trains on as many "
        "releases of them as help it."
    ),
    "retrained": "The attacker has one labelled release, and trains on that.",
    "closed": "The attacker has only models that were trained on raw data.",
}
_LEARNED_FROM = {INFORMED: "its own releases", RETRAINED: "one release", CLOSED: "raw records"}
_TITLES = {
    RAW: "raw data",
    INFORMED: "release, informed",
    RETRAINED: "release, retrained",
    CLOSED: "release, closed",
}
CAVEAT = (
    "An audit is evidence against these attackers. It is not differential privacy, "
    "and a record that is released twice with fresh noise leaks more."
)
SCALE = "A leak of 0 is guessing, and 1 is fully revealed."
_TERMS_OF_BOUND = (
    "The bound is the model's, so it holds only for releases that this model made. It is for "
    "people drawn independently, as the audited ones were, who had no part in fitting the "
    "sanitizer or the service; for one release of one record of each, picked at random; and for an "
    "attacker who has no other column about the person, and learns nothing from the table's order, "
    "index or column types. Such a row keeps the service's answer, and little else of its person."
)


def statement(report: Audit) -> str:
    """The verdict in a sentence."""
    verdict = report.verdict()
    names = [
        f"“{secret.name}”"
        for secret in report.secrets
        if _of_one(report, secret).verdict() == verdict
    ] or [f"“{secret.name}”" for secret in report.secrets]
    if verdict == "fail":
        return f"{joined(names)} can still be inferred from this release"
    if verdict == "inconclusive":
        return _doubt(report, names)
    doubt = ", but read the warning below" if report.warnings else ""
    return f"What this release gives away about {joined(names)} is within the limit{doubt}"


def _doubt(report: Audit, names: list[str]) -> str:
    """What keeps an inconclusive audit from a pass."""
    limit = report.limit()
    if report.leak > limit:
        over = [f"“{secret.name}”" for secret in report.secrets if secret.leak.value > limit]
        return f"The leak of {joined(over)} seems to be over the limit"
    stays = f"{joined(names)} {'stay' if len(names) > 1 else 'stays'} within the limit"
    if report.lacks_attacker:
        return f"Without the sanitizer, nothing shows that {stays}"
    if report.shortfall(limit) > 1:
        return f"Too few records to show that {stays}"
    return f"The leak of {joined(names)} is too near the limit to tell"


def _of_one(report: Audit, secret: SecretAudit) -> Audit:
    proof = report.proof
    if proof is not None:
        own = tuple(bound for bound in proof.secrets if bound.name == secret.name)
        proof = replace(proof, secrets=own)
    return replace(report, secrets=(secret,), proof=proof)


def reason(report: Audit) -> str:
    """Why the verdict is what it is."""
    if report.proof is not None:
        return _reason_by_bound(report, report.proof)
    limit = report.limit()
    found = f"The leak is {leak_beside(report, limit)}"
    if report.verdict() == "pass":
        return f"{found}, under the limit of {limit:g}."
    if report.verdict() == "fail":
        return f"{found}, over the limit of {limit:g}."
    if report.rows_needed() is None:
        return (
            f"{found}, but only an informed attacker can give a pass. "
            f"To accept a weaker one, give {option('threat', 'retrained')}."
        )
    return f"{found}, which could lie on either side of the limit of {limit:g}. {_remedy(report)}"


def leak_beside(report: Audit, limit: float) -> str:
    """With enough digits that a figure just beside the limit does not read as equal to it."""
    low, high = report.leak_interval
    nearest = min(abs(figure - limit) for figure in (low, report.leak, high))
    digits = 2 + (nearest < 0.005) + (0 < nearest < 0.0005)
    return f"{report.leak:.{digits}f} (95% interval {low:.{digits}f} to {high:.{digits}f})"


def _reason_by_bound(report: Audit, proof: Proof) -> str:
    limit = report.limit()
    low, high = report.leak_interval
    found = f"The attackers found {report.leak:.3f} (95% interval {low:.3f} to {high:.3f})"
    scope = f" (this does not cover {'; or '.join(proof.not_covered)})" if proof.not_covered else ""
    proven = (
        f"With {proof.confidence:.0%} confidence, nobody who sees one release of a record gets a "
        f"leak over {rounded_up(proof.bound)}{scope}. "
        f"That is {'within' if proof.bound <= limit else 'over'} the limit of {limit:g}."
    )
    if report.verdict() == "pass":
        return f"{proven} {found}."
    if report.verdict() == "fail":
        return f"{proven} {found}, which is over the limit."
    if proof.bound > limit:
        return f"{proven} {found}. {_remedy(report)}"
    return f"{proven} {found}, and they look where the bound does not. {_remedy(report)}"


def _remedy(report: Audit) -> str:
    """What would turn an inconclusive verdict into a pass: more records, or a lower leak."""
    limit = report.limit()
    needed = report.rows_needed()
    if needed is None or report.shortfall(limit) <= 1:
        return "A pass needs a release that leaks less."
    secret = report.least_certain
    scored = needed
    for_fit = ""
    if report.records_given is not None:
        scored = two_digits(max(needed * secret.rows / report.records_given, 1))
        for_fit = f", which means fitting on {needed:,}"
    condition = f" for a leak of {limit / 2:g}" if secret.leak.value > limit / 2 else ""
    return (
        f"{secret.rows:,} scored records are too few for a pass: "
        f"about {scored:,} would do{condition}{for_fit}."
    )


def threat(report: Audit) -> str:
    """Whom the verdict holds against, in plain words."""
    if report.proof is not None:
        rest = ", and on the attackers for what it leaves out" if report.proof.not_covered else ""
        return f"The verdict rests on the bound{rest}. {_TERMS_OF_BOUND}"
    if report.threat_model == "informed":
        return (
            "The verdict is for an informed attacker, who holds the sanitizer and labelled records."
        )
    return (
        "The verdict is for a retrained attacker, who has one labelled release. An informed "
        f"attacker, who holds the sanitizer, may find more: audit with {option('sanitizer')}."
    )


def threat_models(report: Audit) -> dict[str, str]:
    """Those that the report has figures for, and how each bears on the verdict."""
    if report.threat_model == "informed":
        too = "It can also do what the other two do, so the highest figure of all three counts."
        return _THREAT_MODELS | {"informed": f"{_THREAT_MODELS['informed']} {too}"}
    return {
        "retrained": _THREAT_MODELS["retrained"],
        "closed": f"{_THREAT_MODELS['closed']} Its figure does not count here.",
    }


def found_by(secret: SecretAudit) -> str:
    """Which of the attackers that count found most."""
    views = _LEARNED_FROM if secret.leak_in(INFORMED) else [RETRAINED]
    counting = [attack for attack in secret.attacks if attack.view in views]
    best = max(counting, key=lambda attack: (attack.leak.value, attack.leak.high))
    return (
        f"The strongest attacker was “{best.attacker}”, which learned from "
        f"{_LEARNED_FROM[best.view]} ({best.threat_model})."
    )


def bound_of(report: Audit, secret: SecretAudit) -> str | None:
    bounds = () if report.proof is None else report.proof.secrets
    own = next((bound for bound in bounds if bound.name == secret.name), None)
    if own is None:
        return None
    sentence = (
        f"Bound for every attacker: {rounded_up(own.bound)}, from {own.people:,} people "
        "whose secret is known."
    )
    if len(own.covered) < 2:
        return sentence
    what = "bands" if secret.kind == "number" else "classes"
    names = joined([f"“{name}”" for name in own.covered])
    return f"{sentence} It covers the {what} {names}, and is highest for “{own.worst}”."


def if_dropped(report: Audit, secret: SecretAudit) -> str | None:
    raw = secret.strongest(*RAW)
    if raw is None:
        return None
    what = "dropping the column" if report.kind == "table" else "leaving out the label of"
    return f"Just {what} “{secret.name}” would have left a leak of {raw.value:.2f}."


def views(secret: SecretAudit) -> dict[View, str]:
    """The columns of a table of attackers, with their titles."""
    informed = secret.strongest("informed") is not None
    return {view: title for view, title in _TITLES.items() if informed or view != INFORMED}


def by_attacker(secret: SecretAudit) -> dict[str, list[Estimate | None]]:
    """Each attacker's leak in each of `views`."""
    found = {(attack.attacker, attack.view): attack.leak for attack in secret.attacks}
    return {
        attack.attacker: [found.get((attack.attacker, view)) for view in views(secret)]
        for attack in secret.attacks
    }


def leaking(secret: SecretAudit, most: int) -> list[Proxy]:
    """The released columns that leak most."""
    released = [proxy for proxy in secret.proxies if proxy.after]
    return sorted(released, key=lambda proxy: -(proxy.after or 0))[:most]


def who_is_exposed(report: Audit, secret: SecretAudit) -> list[str]:
    exposure = next((each for each in report.exposure if each.secret == secret.name), None)
    if exposure is None:
        return []
    sentences = []
    if not exposure.two_classes:
        what = "band" if secret.kind == "number" else "class"
        sentences.append(f"The {what} that leaks most is “{exposure.worst_class}”.")
    sentences += map(_surest, exposure.surest)
    if not exposure.groups_tried:  # as in audits of formats 1 and 2, whose group was mostly luck
        return sentences
    if exposure.subgroup is not None:
        sentences.append(most_exposed_group(exposure))
    else:
        sentences.append(
            f"No group leaks clearly more than everyone, of {exposure.groups_tried:,} tried."
        )
    return sentences


def most_exposed_group(exposure: Exposure) -> str:
    return f"The most exposed group: {_leak_within(exposure)}."


def exposed_few(exposure: Exposure) -> str:
    assert exposure.singled_out is not None
    return (
        f"A few people's “{exposure.secret}” is exposed, though the leak over everyone is lower. "
        f"{_surest(exposure.singled_out)}"
    )


def exposed_subgroup(exposure: Exposure) -> str:
    return f"One group is far more exposed than everyone: {_leak_within(exposure)}."


def _surest(surest: Surest) -> str:
    return (
        f"Of the {surest.people:,} people ({100 * surest.share:g}%) whom the attacker most surely "
        f"takes for “{surest.subject}”, {surest.precision:.0%} are. "
        f"Guessing gets {surest.base_rate:.0%}."
    )


def _leak_within(exposure: Exposure) -> str:
    group = exposure.subgroup
    assert group is not None
    leak = group.leak
    return (
        f"“{exposure.secret}” leaks {leak.value:.2f} ({leak.low:.2f} to {leak.high:.2f}) among the "
        f"{group.people:,} people whose “{group.column}” is {group.level}"
    )
