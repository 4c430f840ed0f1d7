"""What the page says about the station's state. Only a fresh, mostly judged frame is ever called free of oil."""

from dataclasses import dataclass
from typing import Literal

from ...core.messages import Run, Summary
from ..handover.coverage import MIN_JUDGED_SHARE
from ..handover.phrases import span, square_metres
from ..incidents.patches import oil_pixels
from ..link.aircraft import Aircraft

STALE_S = 3.0
DOT = " \N{MIDDLE DOT} "


@dataclass(frozen=True)
class Verdict:
    tone: Literal["oil", "clear", "blind"]
    headline: str
    detail: str = ""


def on_frame(run: Run, summary: Summary, problem: str | None = None) -> Verdict:
    if not run.oil:
        return Verdict("blind", "Not looking for oil", f"The model {run.model} has no oil class")
    size, by_class = summary.rows * summary.columns, oil_pixels(run, summary)
    judged, oil, pixel_m2 = sum(summary.pixels[1:-1]) / size, sum(by_class.values()), summary.pixel_area_m2
    if summary.shows_oil:
        amount = f"{oil / size:.1%} of the frame" if pixel_m2 is None else square_metres(oil * pixel_m2)
        return Verdict("oil", "Oil in view", f"{amount}, mostly {max(by_class, key=by_class.__getitem__)}")
    if judged < MIN_JUDGED_SHARE:
        return Verdict("blind", "Cannot judge", problem or f"Only {judged:.0%} of the frame could be judged")
    specks = f"; {oil:,} oil pixels in specks too small to alert on" if oil else ""
    return Verdict("clear", "No slick in view", f"{int(judged * 100)}% of the frame judged{specks}")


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


def caveat(run: Run | None) -> str:
    if run is None:
        return ""
    notes = ("REPLAY", "Simulated flight", "Model trained on simulated data")
    return DOT.join(n for n, due in zip(notes, (run.is_replay, run.simulated_source, run.simulated_model)) if due)
