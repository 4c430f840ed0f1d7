"""What a test asks of a ground station's records."""

from slickwatch.ground_station.evidence.state import State
from slickwatch.ground_station.handover.coverage import coverage_of
from slickwatch.ground_station.handover.report import Circumstances, issue_report


def states(ground):
    return [incident.state for incident in ground.records.register.shown()]


def areas_m2(ground, flight=None):
    """Of the map, by the name of each state."""
    found = coverage_of(ground.records, ground.records.flights.numbered(flight)).state_m2
    return {state.name.lower(): found[state] for state in State}


def report(ground, flight=None):
    return issue_report(ground.records, ground.records.flights.numbered(flight), Circumstances())[0]


def updates(ground):
    return [entry.text for entry in ground.records.log.latest(action="update")[::-1]]
