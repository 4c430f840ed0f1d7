"""Whether an aircraft is fit to fly, from its health. `doctor` and the ground station say the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .messages import Health, Run, Summary

Level = Literal["go", "caution", "no-go"]
LEVELS: tuple[Level, ...] = ("go", "caution", "no-go")
MIN_JUDGED_SHARE = 0.5
"""With less of a frame judged, nothing can be said of the rest."""
BLIND_SHARE = 0.1
"""With less of a frame seen, the aircraft is not looking at all."""
OLD_WHITE_S, STALE_WHITE_S = 45 * 60, 240 * 60
"""The sun moves 11 degrees in the first time. After the second, the white no longer describes the light."""
_RETAKE = "take a new white: slickwatch reference white"


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    finding: str
    remedy: str = ""


def _graded(name: str, finding: str, remedy: str, caution: bool, no_go: bool = False) -> Check:
    return Check(name, LEVELS[2 if no_go else caution], finding, remedy if caution or no_go else "")


def distrust(run: Run, summary: Summary) -> str | None:
    """Why water in which this frame shows no oil cannot be called clean."""
    if run.simulated_model and not run.simulated_source:
        return f"{run.model} was trained on simulated data"
    if (age_s := summary.reference_age_s or 0) > STALE_WHITE_S:
        return f"the white is {age_s / 3600:,.0f} h old"
    return None


def checks(run: Run, health: Health) -> list[Check]:
    return [*_seeing(run, health), *_placing(health), *_keeping(health)]


def _seeing(run: Run, h: Health) -> Iterator[Check]:
    def fault(part: str) -> str:
        return h.problem if h.problem and h.problem_with == part else ""

    if fault("camera"):
        yield Check("camera", "no-go", fault("camera"), "check the camera's power, cable and address")
    elif h.camera_flags:
        yield Check(
            "camera", "caution", f"it reports {h.camera_flags}", "shorten the exposure, or fly with the sun behind"
        )
    else:
        finding = "simulated" if run.simulated_source else "frames are arriving"
        yield Check("camera", "go", finding + (f", exposed for {h.exposure_ms:g} ms" if h.exposure_ms else ""))
    yield Check("backend", "go", f"{run.backend} gave the model's known answer")
    if h.rate_hz is None:
        yield Check("frame rate", "caution", "not known", "wait for frames to be classified")
    else:
        share = h.rate_hz / h.wanted_rate_hz if h.wanted_rate_hz else 1
        finding = f"{h.rate_hz:.1f} Hz" + (f" of {h.wanted_rate_hz:g}" if h.wanted_rate_hz else "")
        yield _graded("frame rate", finding, "use the top power mode, or lower fps", share < 0.9, share < 0.5)
    if fault("model"):
        yield Check("model", "no-go", fault("model"), "train a model on this camera's captures")
    elif not run.oil:
        yield Check("model", "caution", f"{run.model} has no oil class", "choose a model with one to look for oil")
    elif h.classify_ms is None:
        yield Check("model", "caution", "not yet tried on a frame", "put the camera and references right first")
    else:
        unreal = run.simulated_model and not run.simulated_source
        finding = f"{run.model} was trained on simulated data" if unreal else f"{run.model} fits the wavelengths"
        yield _graded("model", finding, "train a model on your own captures", unreal)
    if fault("references"):
        yield Check("references", "no-go", fault("references"), "take a dark and a white: slickwatch reference")
    elif not h.uses_references:
        yield Check("references", "caution" if fault("camera") else "go", "none in use")
    elif h.reference_age_s is None:
        yield _graded("references", "their age is not known", _RETAKE, not run.simulated_source)
    else:
        age_s = h.reference_age_s
        yield _graded("references", f"{age_s / 60:,.0f} min old", _RETAKE, age_s > OLD_WHITE_S, age_s > STALE_WHITE_S)
    if (seen := h.seen_share) is not None and not h.problem:
        remedy = "check the lens, the exposure and the glint, then take a new white"
        yield _graded(
            "view", f"{seen:.0%} of the frame can be seen", remedy, seen < MIN_JUDGED_SHARE, seen < BLIND_SHARE
        )
    if h.light_drift is not None:
        finding = f"the water is {abs(h.light_drift):.0%} {'brighter' if h.light_drift > 0 else 'darker'} than at first"
        yield _graded("light", finding, _RETAKE, abs(h.light_drift) > 0.3)


def _placing(h: Health) -> Iterator[Check]:
    finding, remedy = h.position_problem or "the position is known", "wait for a GPS fix, and check the telemetry"
    yield _graded("fix", finding, remedy, bool(h.position_problem))
    finding = f"from {'GPS' if h.clock == 'GPS' else 'the system'}" if h.clock else "the time is not known"
    yield _graded("clock", finding, "wait for GPS time, or set the clock", h.clock is None)
    if (sun := h.sun_elevation_deg) is None:
        yield Check("sun", "caution", "its height is not known", "it needs a position and the time")
    else:
        remedy = "expect glint; fly earlier or later" if sun > 60 else "there is little light; fly nearer noon"
        yield _graded("sun", f"{sun:.0f} degrees high", remedy, not 20 <= sun <= 60, sun < 5)


def _keeping(h: Health) -> Iterator[Check]:
    remedy = "move old recordings off the aircraft"
    if h.recording_problem:
        yield Check("disk", "no-go", h.recording_problem, remedy)
    elif not h.recording:
        yield Check("disk", "caution", "nothing is being recorded", "turn recording on")
    elif h.disk_minutes is None:
        yield Check("disk", "caution", "the room left is not known yet", "wait for a few frames")
    else:
        shed = f"; {h.cubes_shed:,} cubes shed" if h.cubes_shed else ""
        finding = f"room for {h.disk_minutes:,.0f} min{shed}"
        yield _graded(
            "disk", finding, remedy if h.disk_minutes < 30 else "fit a faster disk", h.disk_minutes < 30 or bool(shed)
        )
    if (celsius := h.temperature_c) is None:
        yield Check("temperature", "caution", "not known", "this machine shows no thermal zone")
    else:
        yield _graded(
            "temperature", f"{celsius:.0f} C", "shade the board and check its fan", celsius > 85, celsius > 95
        )
