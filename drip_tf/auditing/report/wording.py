"""The sentences about the leak and the verdict, which text, JSON and the page share."""

from dataclasses import replace

from drip_tf.auditing.report import bounds
from drip_tf.auditing.report.data import (
    CLOSED,
    INFORMED,
    RAW,
    RETRAINED,
    Audit,
    Proxy,
    SecretAudit,
    View,
)
from drip_tf.auditing.report.figures import joined
from drip_tf.auditing.report.sections import Exposure, Surest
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
        stay = "stay" if len(names) > 1 else "stays"
        if report.lacks_attacker:
            return f"Without the sanitizer, nothing shows that {joined(names)} {stay} within limits"
        return f"Too few records to show that {joined(names)} {stay} within the limit"
    doubt = ", but read the warning below" if report.warnings else ""
    return f"What this release gives away about {joined(names)} is within the limit{doubt}"


def _of_one(report: Audit, secret: SecretAudit) -> Audit:
    proof = report.proof
    if proof is not None:
        own = tuple(bound for bound in proof.secrets if bound.name == secret.name)
        proof = replace(proof, secrets=own)
    return replace(report, secrets=(secret,), proof=proof)


def reason(report: Audit) -> str:
    """Why the verdict is what it is."""
    if report.proof is not None:
        return bounds.reason(report, report.proof)
    low, high = report.leak_interval
    limit = report.limit()
    # Enough digits that a figure just over the limit does not read as equal to it.
    nearest = min(abs(figure - limit) for figure in (low, report.leak, high))
    digits = 3 if nearest < 0.005 else 2
    found = (
        f"The leak is {report.leak:.{digits}f} (95% interval {low:.{digits}f} to {high:.{digits}f})"
    )
    if report.verdict() == "pass":
        return f"{found}, under the limit of {limit:g}."
    if report.verdict() == "fail":
        return f"{found}, over the limit of {limit:g}."
    if report.rows_needed() is None:
        return (
            f"{found} for an attacker with one release, but a pass needs the one who holds the "
            f"sanitizer. Give {option('sanitizer')}, or accept the weaker attacker with "
            f"{option('threat', 'retrained')}."
        )
    scored = max(report.secrets, key=lambda secret: secret.leak.high).rows
    records = f"{scored:,} records are too few to tell"
    if report.records_given is not None:
        records = (
            f"{report.records_given:,} records, {scored:,} of them scored, are too few to tell"
        )
    return (
        f"{found}, which could lie on either side of the limit of {limit:g}. "
        f"{records}; about {report.rows_needed():,} would do."
    )


def threat(report: Audit) -> str:
    """Whom the verdict holds against, in plain words."""
    if report.proof is not None:
        return bounds.terms(report.proof)
    if report.threat_model == "informed":
        return (
            "The verdict is for an informed attacker, who holds the sanitizer and trains on as "
            "many releases as help it."
        )
    return (
        "The verdict is for a retrained attacker, who has one labelled release. An informed "
        "attacker, who holds the sanitizer, may find more: audit with --model."
    )


def threat_models(report: Audit) -> dict[str, str]:
    """Those that the report has figures for."""
    names = list(_THREAT_MODELS)
    return {name: _THREAT_MODELS[name] for name in names[names.index(report.threat_model) :]}


def leak_if_dropped(report: Audit) -> float | None:
    """The raw records' leak, which is measured without the secrets themselves."""
    raw = [secret.strongest(*RAW) for secret in report.secrets]
    return max((leak.value for leak in raw if leak is not None), default=None)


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
    sentences = []
    for exposure in report.exposure:
        if exposure.secret == secret.name:
            sentences.append(_worst_class(secret, exposure))
            sentences += map(_surest, exposure.surest)
            if exposure.subgroup is not None:
                sentences.append(f"The most exposed subgroup is {_subgroup(exposure)}.")
    return sentences


def exposed_few(exposure: Exposure) -> str:
    assert exposure.singled_out is not None
    return (
        f"A few people's “{exposure.secret}” is exposed, though the leak over everyone is lower. "
        f"{_surest(exposure.singled_out)}"
    )


def exposed_subgroup(exposure: Exposure) -> str:
    return f"One subgroup's “{exposure.secret}” is far more exposed: {_subgroup(exposure)}."


def _worst_class(secret: SecretAudit, exposure: Exposure) -> str:
    if exposure.two_classes:
        return f"The two classes leak alike. The smaller is “{exposure.worst_class}”."
    what = "band" if secret.kind == "number" else "class"
    return f"The {what} that leaks most is “{exposure.worst_class}”."


def _surest(surest: Surest) -> str:
    return (
        f"Of the {100 * surest.share:g}% ({surest.people:,} in number) that the attacker most "
        f"surely takes for “{surest.subject}”, {surest.precision:.0%} are; "
        f"guessing gets {surest.base_rate:.0%}."
    )


def _subgroup(exposure: Exposure) -> str:
    subgroup = exposure.subgroup
    assert subgroup is not None
    leak = subgroup.leak
    return (
        f"the {subgroup.people:,} people whose “{subgroup.column}” is {subgroup.level}, "
        f"with a leak of {leak.value:.2f} ({leak.low:.2f} to {leak.high:.2f})"
    )
