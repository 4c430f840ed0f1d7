"""What has changed about an incident since the operator last heard of it."""

import math

import shapely

from ..evidence.plane import beside, to_plane
from .incident import Incident

MOVED_M = 100.0
GROWN_SINCE_DISMISSED = 2.0
GROWN = 1.25
"""An update follows growth by this factor, so a spill of any size sends a few dozen at most."""
_LEAST_GROWTH_M2, _LEAST_GROWTH_SHARE = 1.0, 0.002
"""Growth by less is noise: in square metres, or in shares of a frame where there is no position."""


def reason_to_alert_again(incident: Incident) -> str:
    """Empty if there is none."""
    seen, told = incident.seen, incident.told or incident.seen
    if incident.state == "dismissed":
        if _has_grown(incident, told.largest_m2, told.largest_share, GROWN_SINCE_DISMISSED):
            return "Larger than when it was dismissed. "
        if seen.sure_class and told.sure_class and seen.sure_class != told.sure_class:
            return "Of another type than when it was dismissed. "
    if seen.outline and told.area_m2 is not None and told.lat is not None and told.lon is not None:
        extent = seen.extent()
        reported = beside(shapely.Point(to_plane((told.lon, told.lat))[0]), extent.outline.bounds[0])
        if (away_m := extent.outline.distance(reported) * extent.metres) > MOVED_M + math.sqrt(told.largest_m2):
            return f"Now {away_m:.0f} m from where it was reported. "
    return ""


def reason_to_update(incident: Incident) -> str:
    """Empty if there is none."""
    seen, said = incident.seen, incident.announced
    if said is None:
        return ""
    if bool(seen.no_longer_seen_s) != bool(said.no_longer_seen_s):
        return "Update: it has ended. " if seen.no_longer_seen_s else "Update: it is seen again. "
    if seen.sure_class and seen.sure_class != said.oil_class:
        return "Update: its type has changed. "
    if _has_grown(incident, said.largest_m2, said.largest_share, GROWN):
        return "Update: it is larger. "
    if seen.whole and not said.whole:
        return "Update: all of it has been seen. "
    return ""


def _has_grown(incident: Incident, area_m2: float, share: float, factor: float) -> bool:
    seen = incident.seen
    if seen.area_m2 is None:
        return seen.largest_share >= min(factor * share, (1 + share) / 2) + _LEAST_GROWTH_SHARE
    return seen.largest_m2 >= factor * area_m2 + _LEAST_GROWTH_M2
