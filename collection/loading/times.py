"""The times in batch results, which name their zone by an abbreviation, an offset, or not at all."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from collection.lib.errors import Remedy
from collection.loading.options import ReadOptions
from collection.loading.records import BadRecord

# Several zones use each of these. Unless the researcher names one, it is the commonest among crowd sites.
USUAL_HOURS = {"PST": -8, "CST": -6, "CDT": -5, "IST": 5.5}


@cache
def offsets_by_abbreviation() -> dict[str, set[timedelta]]:
    found = defaultdict(set)
    for name in available_timezones():
        for month in (1, 7):
            moment = datetime(2024, month, 15, tzinfo=ZoneInfo(name))
            found[moment.tzname() or ""].add(moment.utcoffset() or timedelta())
    return found


def parse_time(name: str, cell: str | None, options: ReadOptions) -> datetime | None:
    def zone(abbreviation: str | None, seconds: int | None) -> tzinfo | None:
        if seconds is not None:
            return timezone(timedelta(seconds=seconds))
        if abbreviation in USUAL_HOURS and not options.time_zone:
            return timezone(timedelta(hours=USUAL_HOURS[abbreviation]))
        if abbreviation and len(offsets := offsets_by_abbreviation().get(abbreviation, set())) == 1:
            return timezone(min(offsets))
        return ZoneInfo(options.time_zone) if options.time_zone else None

    if not cell:
        return None
    try:
        moment = parser.parse(cell.upper(), tzinfos=zone)
        if moment.tzinfo:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadRecord(f"`{name}` is “{cell[:40]}”, which is not a time") from None
    remedy = Remedy("To name the times' zone, such as Berlin's", time_zone="Europe/Berlin")
    raise BadRecord(f"`{name}` is “{cell[:40]}”, which names no time zone", remedy)
