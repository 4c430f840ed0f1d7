"""What the page says about the station's state. Only a fresh, mostly judged frame is ever called free of oil."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Literal

from ..alerts import oil_pixels
from ..station import Station
from ..store import Alert

STALE_S = 3.0
MIN_JUDGED_SHARE = 0.5


@dataclass(frozen=True)
class Verdict:
    tone: Literal["oil", "clear", "blind"]
    headline: str
    detail: str = ""


def _size(share: float, area_m2: float | None) -> str:
    return f"{share:.1%} of the frame" if area_m2 is None else f"{area_m2:,.0f} m\N{SUPERSCRIPT TWO}"


def verdict(station: Station) -> Verdict:
    live = station.live
    run, summary = live.run, live.summary
    if not station.linked:
        if live.heard_s is None:
            return Verdict("blind", "Waiting for the aircraft", live.fault or "")
        return Verdict("blind", "Link lost", live.fault or f"Nothing heard for {station.clock() - live.heard_s:.0f} s")
    if run is None or summary is None or live.frame_s is None:
        return Verdict("blind", "Waiting for the first frame")
    if not run.oil:
        return Verdict("blind", "Not looking for oil", f"The model {run.model} has no oil class")
    size = summary.rows * summary.columns
    judged = sum(summary.pixels[1:-1]) / size
    by_class = oil_pixels(run, summary)
    oil = sum(by_class.values())
    amount = _size(oil / size, summary.pixel_area_m2 and oil * summary.pixel_area_m2)
    if summary.shows_oil:
        now = Verdict("oil", "Oil in view", f"{amount}, mostly {max(by_class, key=by_class.__getitem__)}")
    elif judged < MIN_JUDGED_SHARE:
        reason = live.health and live.health.problem
        now = Verdict("blind", "Cannot judge", reason or f"Only {judged:.0%} of the frame could be judged")
    else:
        specks = f"; {oil:,} oil pixels in specks too small to alert on" if oil else ""
        now = Verdict("clear", "No slick in view", f"{int(judged * 100)}% of the frame judged{specks}")
    age_s = station.clock() - live.frame_s
    finished = live.health is not None and live.health.finished
    if finished or age_s > STALE_S:
        headline = "The source has ended" if finished else f"No new frame for {age_s:.0f} s"
        return Verdict("blind", headline, f"Last frame: {now.headline.lower()} ({now.detail})")
    return now


def facts(station: Station) -> str:
    live = station.live
    parts = [f"{station.store.frames_received:,} frames received"]
    if live.summary and live.frame_s is not None:
        pose = live.summary.pose
        parts.append(f"frame {live.summary.frame} is {station.clock() - live.frame_s:.1f} s old")
        parts.append(f"{pose.lat:.5f}, {pose.lon:.5f} at {pose.height_m:.0f} m" if pose else "position unknown")
    if live.health:
        parts.append(f"{live.health.dropped_frames:,} dropped aboard")
        if live.health.classify_ms is not None:
            parts.append(f"{live.health.classify_ms:.0f} ms to classify")
    return " \N{MIDDLE DOT} ".join(parts)


def caveat(station: Station) -> str:
    run = station.live.run
    if run is None:
        return ""
    notes = {"Simulated flight": run.simulated_source, "Model trained on simulated data": run.simulated_model}
    return " \N{MIDDLE DOT} ".join(note for note, applies in notes.items() if applies)


def alert_lines(alert: Alert) -> tuple[str, str]:
    when = datetime.fromtimestamp(alert.time_s, timezone.utc).strftime("%d %b %H:%M:%S UTC")
    where = "position unknown" if alert.lat is None else f"aircraft at {alert.lat:.5f}, {alert.lon:.5f}"
    title = f"Oil: {alert.oil_class}, {_size(alert.share, alert.area_m2)}"
    return title + (" (simulated)" if alert.simulated else ""), f"{when}, {where}"
