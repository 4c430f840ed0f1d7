"""100 simulated flights, from raw cubes to the ground station's alerts and map, against single frames."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from slickwatch.core.class_map import map_names
from slickwatch.core.messages import JOIN_M, MIN_OIL_M2
from slickwatch.core.pose import metres_a_degree
from slickwatch.ground_station.evidence.plane import Window, mapped, to_plane
from slickwatch.ground_station.evidence.state import State
from slickwatch.ground_station.handover.feedback_labels import pixels_within
from slickwatch.ground_station.incidents.incident import Evidence
from slickwatch.ground_station.store.archive import layers_in
from slickwatch.ground_station.store.log import ALERT

from .flights import START_S, Ground
from .survey_flights import Flown, flown, with_true_maps
from .survey_truth import TrueSlick, Truth

TEST_SEEDS = range(2000, 2100)
"""Seeds under 1000 were used in development."""
SEEN_WHOLE, AREA_WITHIN, SHOWN_CLEAN = 0.95, 0.15, 0.02
_SPELL_S = 2.0
"""Single frames alert again when oil has been out of their view for longer, as the pilot's message does."""


@dataclass(frozen=True)
class SlickScore:
    seed: int
    number: int
    truth: TrueSlick
    alerts: int
    single_frame_alerts: int
    seen: Evidence | None
    """Of the incident that it last alerted as, at the end of the flight."""
    clean_share: float

    @property
    def was_seen_whole(self) -> bool:
        return self.truth.seen_m2 >= SEEN_WHOLE * self.truth.area_m2

    @property
    def area_is_right(self) -> bool:
        return bool(self.seen) and abs(self.seen.area_m2 / self.truth.area_m2 - 1) <= AREA_WITHIN


@dataclass
class Scores:
    hours: float = 0.0
    slicks: list[SlickScore] = field(default_factory=list)
    false_alerts: list[tuple[int, Evidence]] = field(default_factory=list)
    single_frame_false_alerts: int = 0
    reviews: int = 0


def _slick_of(seen: Evidence, flight: Flown, truth: Truth) -> int | None:
    """By what lay under the incident's outline in its own frames, so that errors of pose cannot misjudge it."""
    times = np.array([observation.summary.elapsed_s for observation in flight.seen]) + START_S
    frames = np.flatnonzero((times >= seen.first_seen_s - 0.01) & (times <= seen.last_seen_s + 0.01))
    view_deg = flight.run.field_of_view_deg
    return truth.under({n: pixels_within(seen, flight.seen[n].summary, view_deg) for n in frames[-12:].tolist()})


def _single_frame_alerts(flight: Flown, truth: Truth) -> Counter[int | None]:
    """By slick. Each patch of a square metre alerts, unless the same slick, or the same error, just did."""
    alerts, last_s = Counter[int | None](), {}
    is_oil = np.array([name in flight.run.oil for name in map_names(flight.run.classes)])
    for summary, packed in ((observation.summary, observation.packed_map) for observation in flight.seen):
        if not summary.shows_oil:
            continue
        oil, pixel_m2 = is_oil[layers_in(packed, summary).labels], summary.pixel_area_m2
        grown = cv2.dilate(oil.view(np.uint8), np.ones((round(JOIN_M / pixel_m2**0.5),) * 2))
        patches = cv2.connectedComponents(grown)[1] * oil
        for patch in np.flatnonzero(np.bincount(patches.ravel())[1:] * pixel_m2 >= MIN_OIL_M2) + 1:
            slick = truth.under({summary.frame: patches == patch})
            alerts[slick] += summary.elapsed_s - last_s.get(slick, -np.inf) > _SPELL_S
            last_s[slick] = summary.elapsed_s
    return alerts


def _clean_share(ground: Ground, flight: Flown, slick: TrueSlick) -> float:
    if not len(slick.cells):
        return 0.0
    origin, mosaic = flight.truth[0].pose, ground.records.mosaic(ground.records.flights.numbered(None))
    points = to_plane(slick.cells / metres_a_degree(origin.lat) + (origin.lon, origin.lat))
    window = Window.around(points, 0)
    columns, rows = mapped(np.linalg.inv(window.matrix), points).round().astype(int).T
    drawn = mosaic.drawn(window.matrix, (window.rows + 1, window.columns + 1))
    return float(np.mean(mosaic.legend.states[drawn[rows, columns]] == State.CLEAN))


def add_flight(scores: Scores, flight: Flown, truth: Truth) -> None:
    alerted = list[tuple[int | None, int]]()
    with TemporaryDirectory() as folder, closing(Ground(Path(folder))) as ground:

        def note_alerts() -> None:
            for alert in ground.records.log.latest(action=ALERT)[::-1][len(alerted) :]:
                seen = ground.records.register.get(alert.incident).seen
                alerted.append((slick := _slick_of(seen, flight, truth), alert.incident))
                scores.false_alerts += [] if slick else [(flight.seed, seen)]

        ground.after_work = note_alerts
        ground.fly(flight.seen, flight.run, every_s=1)
        assert not ground.records.damage.found
        singles, counts, numbers = _single_frame_alerts(flight, truth), Counter(n for n, _ in alerted), dict(alerted)
        scores.hours += flight.seconds / 3600
        scores.single_frame_false_alerts += singles[None]
        scores.reviews += sum(incident.state == "review" for incident in ground.incidents)
        for number, slick in truth.slicks.items():
            if slick.counts:
                seen = ground.records.register.get(numbers[number]).seen if number in numbers else None
                clean = _clean_share(ground, flight, slick)
                scores.slicks.append(
                    SlickScore(flight.seed, number, slick, counts[number], singles[number], seen, clean)
                )


def _share(outcomes: Iterable[bool]) -> str:
    outcomes = list(outcomes)
    return f"{sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / max(len(outcomes), 1):.1%}"


def _outcomes(scores: Scores) -> dict[str, str]:
    slicks, found = scores.slicks, [slick for slick in scores.slicks if slick.seen]
    return {
        "Slicks of 2 m2 or more that alert": _share(slick.alerts > 0 for slick in slicks),
        "Exactly once": _share(slick.alerts == 1 for slick in slicks),
        "False alerts": _hourly(len(scores.false_alerts), scores),
        "Seen whole, and alerted: area within 15%": _share(s.area_is_right for s in found if s.was_seen_whole),
        "Given as whole: area within 15%": _share(s.area_is_right for s in found if s.seen.whole),
        "Not seen whole, and alerted: says at least": _share(not s.seen.whole for s in found if not s.was_seen_whole),
        "Shown as clean in 2% of its area or less": _share(s.clean_share <= SHOWN_CLEAN for s in slicks),
        "The same, of those that alerted": _share(s.clean_share <= SHOWN_CLEAN for s in found),
        "Patches offered for review": _hourly(scores.reviews, scores),
    }


def _single_frames(scores: Scores) -> list[str]:
    counts = [slick.single_frame_alerts for slick in scores.slicks]
    return [
        _share(n > 0 for n in counts),
        _share(n == 1 for n in counts),
        _hourly(scores.single_frame_false_alerts, scores),
    ]


def _hourly(count: int, scores: Scores) -> str:
    return f"{count}, {count / scores.hours:.1f} an hour"


def table(columns: dict[str, Scores]) -> Iterator[str]:
    first = next(iter(columns.values()))
    cells = [list(_outcomes(first))]
    for scores in columns.values():
        cells += [list(_outcomes(scores).values()), _single_frames(scores)]
    titles = [
        f"{first.hours:.2f} simulated hours",
        *(f"{name}: {way}" for name in columns for way in ("grid", "single frames")),
    ]
    for row in (titles, ["---"] * len(titles), *zip_longest(*cells, fillvalue="")):
        yield f"| {' | '.join(row)} |"


def measure() -> Iterator[str]:
    classified, true = Scores(), Scores()
    for flight in map(flown, TEST_SEEDS):
        truth = Truth(flight)
        add_flight(classified, flight, truth)
        add_flight(true, with_true_maps(flight), truth)
    yield from table({"`demo`": classified, "True maps": true})
