"""An incident's life: it gets a number, alerts once, sends updates, and may merge with another or end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..evidence.detection import Survey
from ..handover.phrases import marks, radio_line
from ..records import Records
from ..settings import GroundSettings
from ..store.log import ALERT, UPDATE
from ..store.zones import zones_in
from .association import MEMORY_S
from .incident import ALERTED, Evidence, Incident, State, evidence_of
from .neighbours import Neighbours
from .news import reason_to_alert_again, reason_to_update
from .numbering import anchors_of
from .register import HIDDEN, Finding, incident_of
from .track import Track

CONFIRM_S = 4.0
"""Until it is seen to stay with the water, a new slick waits this long for more of its pass."""
RECOGNISE_S = 8.0
"""One that may be part of a slick that has alerted waits this long to be recognised."""
UPDATE_S = 10.0
"""The least time between two messages about one incident."""
_FILLS_THE_VIEW = 0.25
"""Oil over this share of a frame alerts whatever area its stated height gives it."""


@dataclass(frozen=True)
class Progress:
    """How far a run's frames have been taken in."""

    elapsed_s: float
    has_gaps: bool
    finished: bool


@dataclass(frozen=True)
class _Hold:
    since_s: float
    track: Track
    run: int
    wait_s: float


class IncidentLifecycle:
    """Its methods are called within a transaction. `clock` is the ground's UTC."""

    def __init__(
        self,
        records: Records,
        settings: GroundSettings,
        progress: Callable[[int], Progress],
        clock: Callable[[], float],
    ) -> None:
        self._records, self._register, self._settings = records, records.register, settings
        self._progress, self._clock = progress, clock
        self._neighbours = Neighbours(records.register, records.archive, clock)
        self._held: dict[int, _Hold] = {}
        self._updates = {finding.id or 0: 0.0 for finding in self._register.owed()}
        """When each finding is to be judged again."""
        self._said_s: dict[int, float] = {}
        self._zones: set[int] | None = None

    @property
    def holds_any(self) -> bool:
        return bool(self._held)

    def enter(self, run: int, track: Track, keys: Sequence[int]) -> int:
        """A track's new evidence. `keys` are the findings that it continues, and the one that lives on is returned."""
        seen, without = evidence_of(track, run, self._records.archive.run(run)), self._later_runs(run)
        known = [finding for key in keys if (finding := self._register.finding(key))]
        known.sort(key=lambda finding: self._register.lookup(finding.incident.id, without=without)[0].precedence)
        others = (
            self._neighbours.same_slick(run, track, seen, overlapping=True) if seen.outline and seen.oil_class else []
        )
        others = [other for other in others if other.run not in without]
        if known:
            finding = replace(known[0], incident=replace(known[0].incident, seen=seen))
            if seen.last_seen_s > (finding.cleared_s or math.inf):
                finding = replace(finding, cleared_s=None, cleared_by=None)
        else:
            number = self._number_among(others, run) or self._register.next_number()
            finding = Finding(run, Incident(number, "doubtful" if seen.oil_class else "review", seen), 0)
        if finding.incident.state == "withdrawn":
            finding = _in_state(finding, "doubtful" if seen.oil_class else "review")
        finding = self._register.put(replace(finding, heard_s=self._clock(), anchors=anchors_of(track)))
        for other in known[1:]:
            finding = self._merge(finding, other, retire=True)
        for other in others:
            # Two slicks that were each seen whole stay two, though one drifts to where the other was.
            may_merge = finding.incident.state not in ALERTED or not (seen.whole or other.incident.seen.whole)
            if may_merge and other.incident.id != finding.incident.id and self._number_among([other], run):
                finding = self._merge(finding, other)
        self._judge(finding, track)
        return finding.id or 0

    def lose(self, key: int) -> None:
        """Later looks have taken a finding's evidence away. One that has alerted stays, as no longer seen."""
        self._held.pop(key, None)
        if finding := self._register.finding(key):
            incident = finding.incident
            if incident.state in ALERTED:
                seen = replace(incident.seen, no_longer_seen_s=incident.seen.last_seen_s)
                self._judge(replace(finding, incident=replace(incident, seen=seen)), None)
            else:
                self._register.put(replace(_in_state(finding, "withdrawn"), owed=False))

    def clear(self, run: int, survey: Survey) -> None:
        """Mark the findings of other runs whose place is now clean."""
        for finding in self._neighbours.cleared_by(run, survey):
            self._register.put(replace(finding, cleared_s=survey.first_time_s, cleared_by=run, owed=True))
            self._updates[finding.id or 0] = self._clock() + UPDATE_S

    def due(self) -> list[int]:
        """The findings to judge again: those that wait to alert or to update, and the muted when a zone ends."""
        now_s, zones = self._clock(), {zone.id for zone in zones_in(self._records.db)}
        keys = [*self._held, *(key for key, due_s in self._updates.items() if due_s <= now_s)]
        if self._zones is None or self._zones - zones:
            keys += [finding.id or 0 for finding in self._register.muted_since(now_s - MEMORY_S)]
        self._zones = zones
        return [key for key in dict.fromkeys(keys) if key not in self._held or not self._still_waits(key)]

    def judge_again(self, key: int) -> None:
        held = self._held.pop(key, None)
        self._updates.pop(key, None)
        if (finding := self._register.finding(key)) is None or finding.incident.state in HIDDEN:
            return
        last_seen_s = self._register.get(finding.incident.id).seen.last_seen_s
        if finding.cleared_s and last_seen_s > finding.incident.seen.last_seen_s:
            # It has been found again since, so this is not its end.
            self._register.put(replace(finding, owed=False))
        else:
            self._judge(finding, held and held.track, waited=True)

    def _later_runs(self, run: int) -> set[int]:
        flights = self._records.flights
        return flights.later_than(flights.leg(run))

    def _number_among(self, others: Sequence[Finding], run: int) -> int | None:
        """The first that this run may take. A slick that was seen whole is one slick here, not two."""
        for other in others:
            family = self._register.lookup(other.incident.id, without=self._later_runs(run))[1]
            is_taken = any(f.run == run and f.anchors and f.incident.state != "withdrawn" for f in family)
            if not (is_taken and other.incident.seen.whole):
                return other.incident.id
        return None

    def _merge(self, finding: Finding, other: Finding, *, retire: bool = False) -> Finding:
        """It is written in this finding's run alone. `retire` says that the other is of the same track."""
        without = self._later_runs(finding.run)
        families = (self._register.lookup(each.incident.id, without=without) for each in (finding, other))
        (kept, kept_family), (lost, lost_family) = sorted(families, key=lambda pair: pair[0].precedence)
        decided = max(each.decided for each in (*kept_family, *lost_family)) + 1
        if retire:
            self._held.pop(other.id or 0, None)
            self._register.put(replace(_in_state(other, "withdrawn"), owed=False, anchors=(), decided=0))
        if kept.id != lost.id:
            merged = replace(lost, state="merged", merged_into=kept.id, seen=replace(lost.seen, outline=""))
            self._register.put(Finding(finding.run, merged, self._clock(), decided))
            if lost.announced:
                text = f"{marks(lost.seen)}Incident {lost.id} is part of incident {kept.id}."
                self._records.log.announce(UPDATE, text, lost.id, finding.run, notify=not lost.seen.replay)
        incident = replace(kept, seen=finding.incident.seen, bonn_code=kept.bonn_code or lost.bonn_code)
        return self._register.put(replace(finding, incident=incident, decided=decided))

    def _judge(self, finding: Finding, track: Track | None, waited: bool = False) -> None:
        """Store a finding in the state that its incident's evidence calls for, and say what must be said."""
        key = finding.id or 0
        before, family = self._register.lookup(finding.incident.id, without=self._later_runs(finding.run))
        incident = incident_of([finding if each.id == key else each for each in family], before.id, present=True)
        has_alerted, is_oil = incident.state in ALERTED, incident.seen.oil_class is not None
        state = incident.state if has_alerted or not is_oil else self._state_before_alert(incident.seen)
        is_new = state == "probable" and not has_alerted
        if is_new and track and not waited and self._must_wait(finding, track):
            state, is_new = "doubtful", False
        else:
            self._held.pop(key, None)
        if is_new and track and (known := self._recognised(finding, track)):
            self._judge(self._merge(finding, known), None)
            return
        incident = replace(incident, state=state)
        if is_new:
            incident = self._announced(finding, incident, ALERT, "")
        elif has_alerted and is_oil:
            incident = self._with_news(finding, incident, waited)
        has_changed = (incident.state, incident.announced) != (before.state, before.announced)
        decided = max(each.decided for each in family) + has_changed
        own, owed = replace(incident, seen=finding.incident.seen), key in self._held or key in self._updates
        self._register.put(replace(finding, incident=own, decided=decided, owed=owed))

    def _with_news(self, finding: Finding, incident: Incident, waited: bool) -> Incident:
        """One that has alerted, after any further alert or update that is due."""
        is_dismissed = incident.state == "dismissed"
        if reason := reason_to_alert_again(incident):
            reopened = replace(incident, state="probable") if is_dismissed else incident
            return self._announced(finding, reopened, ALERT, reason)
        reason = "" if is_dismissed else reason_to_update(incident)
        if reason and self._may_update(finding.id or 0, incident, waited):
            return self._announced(finding, incident, UPDATE, reason)
        return incident

    def _announced(self, finding: Finding, incident: Incident, action: str, reason: str) -> Incident:
        said, witness = replace(incident.seen, outline=""), finding.cleared_by or finding.run
        self._records.log.announce(action, reason + radio_line(incident), incident.id, witness, notify=not said.replay)
        self._said_s[incident.id] = self._clock()
        self._updates.pop(finding.id or 0, None)
        if action == ALERT:
            return replace(incident, announced=said, told=said, alert_reason=reason)
        return replace(incident, announced=said)

    def _state_before_alert(self, seen: Evidence) -> State:
        rule = self._settings.rule_for(seen.oil_class or "")
        is_large = not seen.outline or seen.largest_m2 >= rule.min_area_m2 or seen.largest_share >= _FILLS_THE_VIEW
        if seen.looks < rule.looks or not is_large:
            return "doubtful"
        is_muted = (shape := seen.shape) and any(zone.holds(shape) for zone in zones_in(self._records.db))
        return "muted" if is_muted else "probable"

    def _recognised(self, finding: Finding, track: Track) -> Finding | None:
        """A slick of another run that has alerted, and that this is within the gate of."""
        if not track.is_placed:
            return None
        without, seen = self._later_runs(finding.run), finding.incident.seen
        for other in self._neighbours.same_slick(finding.run, track, seen, overlapping=False):
            if other.run not in without and other.incident.state in ALERTED:
                family = self._register.lookup(other.incident.id, without=without)[1]
                if not any(each.run == finding.run and each.anchors for each in family):
                    return other
        return None

    def _must_wait(self, finding: Finding, track: Track) -> bool:
        key = finding.id or 0
        if not track.is_placed:
            return False
        wait_s = RECOGNISE_S if self._neighbours.may_be_known(finding, track) else CONFIRM_S * track.in_doubt
        since_s = self._held[key].since_s if key in self._held else self._clock()
        self._held[key] = _Hold(since_s, track, finding.run, wait_s)
        return self._still_waits(key)

    def _still_waits(self, key: int) -> bool:
        """By the run's clock while its frames come in order, and never longer by the ground's."""
        held = self._held[key]
        if not 0 <= self._clock() - held.since_s < held.wait_s:
            return False
        progress = self._progress(held.run)
        is_young = progress.elapsed_s - held.track.support.first_s < held.wait_s
        return progress.has_gaps or (is_young and not progress.finished)

    def _may_update(self, key: int, incident: Incident, waited: bool) -> bool:
        """If not, it is judged again when it may. An end waits too, since the slick may be found nearby."""
        now_s = self._clock()
        due_s = self._said_s.get(incident.id, 0) + UPDATE_S
        if incident.seen.no_longer_seen_s and not waited:
            due_s = self._updates.get(key, now_s + UPDATE_S)
        if 0 < due_s - now_s <= UPDATE_S:
            self._updates[key] = due_s
            return False
        return True


def _in_state(finding: Finding, state: State) -> Finding:
    return replace(finding, incident=replace(finding.incident, state=state))
