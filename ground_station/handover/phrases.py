"""Places, times and sizes as a boat crew says them."""

import time

from ..incidents.incident import Evidence, Incident
from ..store.log import Entry


def _angle(degrees: float, digits: int, signs: str) -> str:
    whole, thousandths = divmod(round(abs(degrees) * 60_000), 60_000)
    return f"{whole:0{digits}d}\N{DEGREE SIGN}{thousandths / 1000:06.3f}'{signs[degrees < 0]}"


def position(lat: float, lon: float) -> str:
    """Degrees and decimal minutes."""
    return f"{_angle(lat, 2, 'NS')} {_angle(lon, 3, 'EW')}"


def utc(time_s: float, form: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return time.strftime(form, time.gmtime(time_s))


def iso(time_s: float) -> str:
    return utc(time_s, "%Y-%m-%dT%H:%M:%SZ")


def span(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def square_metres(area_m2: float) -> str:
    return f"{amount(area_m2)} m\N{SUPERSCRIPT TWO}"


def size(seen: Evidence) -> str:
    if seen.area_m2 is None:
        return f"up to {seen.largest_share:.1%} of a frame"
    return ("" if seen.whole else "at least ") + square_metres(seen.area_m2)


def place(seen: Evidence) -> str:
    if seen.lat is None or seen.lon is None:
        return "position unknown"
    return f"{position(seen.lat, seen.lon)} within {seen.error_radius_m:.0f} m"


def what(seen: Evidence) -> str:
    if seen.oil_class is None:
        return "possible oil"
    return seen.sure_class or f"oil, perhaps {seen.oil_class}"


def volume(incident: Incident) -> str | None:
    if (litres := incident.volume_l) is None:
        return None
    least, most = litres
    return f"over {amount(least)} litres" if most is None else f"{amount(least)} to {amount(most)} litres"


def marks(seen: Evidence) -> str:
    return "REPLAY. " * seen.replay + "SIMULATED. " * seen.simulated


def radio_line(incident: Incident, now_s: float | None = None) -> str:
    seen = incident.seen
    age = f", {span(now_s - seen.last_seen_s)} ago" if now_s and now_s >= seen.last_seen_s - 0.5 else ""
    gone = f" No longer seen at {utc(seen.no_longer_seen_s, '%H:%M')}." if seen.no_longer_seen_s else ""
    return (
        f"{marks(seen)}Incident {incident.id}, {incident.state}: {what(seen)}, {size(seen)}, {place(seen)}. "
        f"Seen {utc(seen.last_seen_s, '%d %b %H:%M UTC')}{age.replace('-0', '0')}.{gone}"
    )


def log_line(entry: Entry) -> str:
    text = entry.text
    about = f" (incident {entry.incident})" if entry.incident else ""
    return f"{utc(entry.time_s, '%d %b %H:%M:%S')}, {entry.who}: {entry.action}{about}{': ' * bool(text)}{text}"
