"""What the page says about the station's state. Only a fresh, mostly judged frame is ever called free of oil."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from ...core import SlickwatchError
from ...core.messages import Run, Summary
from ...core.readiness import MIN_JUDGED_SHARE, distrust
from ..evidence.plane import placement_of
from ..evidence.regions import possible_share
from ..evidence.state import State, frame_states, oil_pixels
from ..handover.phrases import radio_line, span, square_metres, utc
from ..link.aircraft import Aircraft
from ..records import Records
from ..store.log import Entry

STALE_S = 3.0
DOT = " \N{MIDDLE DOT} "


@dataclass(frozen=True)
class Verdict:
    tone: Literal["oil", "possible", "clear", "blind"]
    headline: str
    detail: str = ""


@lru_cache(64)
def on_frame(run: Run, summary: Summary, problem: str | None = None) -> Verdict:
    if not run.oil:
        return Verdict("blind", "Not looking for oil", f"The model {run.model} has no oil class")
    states, by_class = frame_states(run, summary), oil_pixels(run, summary)
    oil, size = sum(by_class.values()), sum(summary.pixels)

    def amount(share: float) -> str:
        is_sized = summary.pixel_area_m2 and placement_of(summary, run.field_of_view_deg)
        return square_metres(share * size * (summary.pixel_area_m2 or 0)) if is_sized else f"{share:.1%} of the frame"

    if summary.shows_oil:
        return Verdict("oil", "Oil in view", f"{amount(oil / size)}, mostly {max(by_class, key=by_class.__getitem__)}")
    if reason := problem or distrust(run, summary):
        return Verdict("blind", "Cannot judge", reason)
    if share := possible_share(run, summary):
        return Verdict("possible", "Possible oil in view", f"Up to {amount(share)} in doubt, or like no known class")
    if (clean := float(np.mean(states == State.CLEAN))) < MIN_JUDGED_SHARE:
        return Verdict("blind", "Cannot judge", f"Only {clean:.0%} of the frame is open water that could be judged")
    specks = f"; {oil:,} oil pixels in specks too small to alert on" if oil else ""
    return Verdict("clear", "No slick in view", f"{int(clean * 100)}% of the frame judged clean{specks}")


def verdict(aircraft: Aircraft) -> Verdict:
    live, now_s = aircraft.live, aircraft.clock()
    if not aircraft.linked:
        if live.heard_s is None:
            return Verdict("blind", "Waiting for the aircraft", live.fault or "")
        return Verdict("blind", "Link lost", live.fault or f"Nothing heard for {span(now_s - live.heard_s)}")
    if live.run is None or live.summary is None or live.frame_s is None:
        return Verdict("blind", "Waiting for the first frame")
    health = live.health
    now = on_frame(live.run, live.summary, health and health.problem)
    last = f"Last frame: {now.headline.lower()} ({now.detail})"
    if health and health.finished:
        return Verdict("blind", "The replay has ended" if live.run.is_replay else "The source has ended", last)
    if health and health.replay_speed == 0:
        return Verdict("blind", "Paused", last)
    if now_s - live.frame_s > STALE_S:
        return Verdict("blind", f"No new frame for {span(now_s - live.frame_s)}", last)
    return now


def facts(aircraft: Aircraft) -> str:
    live, parts = aircraft.live, []
    if live.summary and live.frame_s is not None:
        pose, age_s = live.summary.pose, aircraft.clock() - live.frame_s
        parts.append(f"Frame {live.summary.frame} is {f'{age_s:.1f} s' if age_s < 10 else span(age_s)} old")
        parts.append(f"{pose.height_m:.0f} m up" if pose else "position unknown")
    if live.health and live.health.dropped_frames:
        parts.append(f"{live.health.dropped_frames:,} dropped aboard")
    if bad := aircraft.bad_messages + (live.health.bad_messages if live.health else 0):
        parts.append(f"{bad:,} bad messages")
    return DOT.join(parts)


def banner_line(records: Records, alert: Entry) -> str:
    """An incident is shown as it stands now, not as it was first glimpsed."""
    text = alert.text
    if alert.incident:
        with suppress(SlickwatchError):
            incident = records.register.get(alert.incident)
            text = incident.alert_reason + radio_line(incident)
    return f"{utc(alert.time_s, '%H:%M:%S')} {text}"


def caveat(run: Run | None) -> str:
    if run is None:
        return ""
    notes = ("REPLAY", "Simulated flight", "Model trained on simulated data")
    return DOT.join(n for n, due in zip(notes, (run.is_replay, run.simulated_source, run.simulated_model)) if due)
