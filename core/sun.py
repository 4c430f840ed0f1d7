"""Where the sun is."""

import math


def sun_elevation_deg(lat: float, lon: float, time_s: float) -> float:
    """To about 0.1 degrees, by the Astronomical Almanac's low-precision formulae."""
    days = (time_s - 946_728_000) / 86_400
    anomaly = math.radians(357.528 + 0.9856003 * days)
    longitude = math.radians(280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly))
    tilt, north = math.radians(23.439 - 4e-7 * days), math.radians(lat)
    declination = math.asin(math.sin(tilt) * math.sin(longitude))
    ascension = math.atan2(math.cos(tilt) * math.sin(longitude), math.cos(longitude))
    hour = math.radians(280.46062 + 360.98564737 * days + lon) - ascension
    sine = math.sin(north) * math.sin(declination) + math.cos(north) * math.cos(declination) * math.cos(hour)
    return math.degrees(math.asin(max(-1, min(1, sine))))
