"""A value as a JSON cell: a category as in training, a plain number, or an ISO 8601 date."""

import hashlib
import math
from datetime import UTC, datetime, timedelta
from typing import Any

from .reading import DAY, EPOCH, FIRST_CODE, NOT_A_DAY, Entry, zone_of


def write(column: Entry, value: float, uniform: float) -> Any:
    """`uniform` is noise, for any digits that a float lacks."""
    if math.isnan(value):
        return None
    if "places" in column:
        return column["categories"][int(value)]
    match column["type"]:
        case "date" if column["unit"] == DAY and not column["zone"] and value % DAY == 0:
            return moment_of(column, value).date().isoformat()
        case "date":
            return moment_of(column, value).isoformat()
        case "time of day":
            moment = EPOCH + timedelta(seconds=value)
            return moment.strftime(column["clock"]) if column["clock"] else str(moment.time())
        case "elapsed time":
            minutes, seconds = divmod(round(value), 60)
            first, *rest = (
                [*divmod(minutes, 60), seconds] if column["hours"] else [minutes, seconds]
            )
            return f"{first:0{column['digits']}}" + "".join(f":{part:02}" for part in rest)
        case "compact date" if value > NOT_A_DAY / 2:
            return int(value - NOT_A_DAY)
        case "compact date":
            return int(f"{EPOCH + timedelta(seconds=value):%Y%m%d}")
        case "coded number" if value >= FIRST_CODE:
            return column["bounds"][int(value - FIRST_CODE)]
        case "large number":
            return _with_last_digits(column, value, uniform)
    return int(value) if column.get("whole") else float(value)


def moment_of(column: Entry, seconds: float) -> datetime:
    """A time that the clocks skip becomes the next full hour. One that they repeat is the first."""
    since_1970 = timedelta(microseconds=round(seconds * 1e6))
    moment = EPOCH + min(since_1970, datetime.max - EPOCH)
    if (zone := zone_of(column)) is None:
        return moment
    moment = moment.replace(tzinfo=zone)
    before, after = (moment.replace(fold=fold).utcoffset() for fold in (0, 1))
    assert before is not None and after is not None
    if before < after:
        moment = moment.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    return moment


def in_utc(column: Entry, seconds: float) -> float:
    """Rules compare times in UTC, whatever their columns' zones."""
    if not column.get("zone") or not abs(seconds) < NOT_A_DAY:
        return seconds
    since_1970 = moment_of(column, seconds) - EPOCH.replace(tzinfo=UTC)
    return since_1970 // timedelta(microseconds=1) / 1e6


def _with_last_digits(column: Entry, rough: float, uniform: float) -> int:
    scrambled = int.from_bytes(hashlib.blake2b(uniform.hex().encode(), digest_size=8).digest())
    if candidates := [whole for whole in column["frequent"] if float(whole) == rough]:
        return candidates[scrambled % len(candidates)]
    spacing = math.ceil(math.ulp(rough))
    drawn = int(rough) - spacing // 2 + scrambled % spacing
    return (drawn + column["step"] // 2) // column["step"] * column["step"]
