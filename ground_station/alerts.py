"""One alert for each time that oil comes into view."""

from dataclasses import replace

from ..core.class_map import map_names
from ..core.messages import Run, Summary
from .store import Alert, Store

SPELL_GAP_FRAMES = 8
"""Oil within this many frames of an alert's is the same sighting."""


def oil_pixels(run: Run, summary: Summary) -> dict[str, int]:
    return {name: count for name, count in zip(map_names(run.classes), summary.pixels) if name in run.oil}


def note_oil(store: Store, run: Run, summary: Summary) -> None:
    if not summary.shows_oil:
        return
    frame, pose, by_class = summary.frame, summary.pose, oil_pixels(run, summary)
    count = sum(by_class.values())
    look = Alert(
        None, run.id, frame, frame, summary.time_s, max(by_class, key=by_class.__getitem__),
        share=count / (summary.rows * summary.columns),
        area_m2=summary.pixel_area_m2 and count * summary.pixel_area_m2,
        lat=pose and pose.lat,
        lon=pose and pose.lon,
        simulated=run.simulated_model or run.simulated_source,
    )  # fmt: skip
    if known := store.alert_between(run.id, frame - SPELL_GAP_FRAMES, frame + SPELL_GAP_FRAMES):
        look = replace(
            max(known, look, key=lambda alert: alert.share),
            id=known.id,
            first_frame=min(frame, known.first_frame),
            last_frame=max(frame, known.last_frame),
            time_s=min(look.time_s, known.time_s),
            acknowledged_s=known.acknowledged_s,
        )
    store.put_alert(look)
