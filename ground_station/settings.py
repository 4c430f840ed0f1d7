"""The ground station's configuration. `deploy/ground.toml` explains each key."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ..core import SlickwatchError
from ..core.class_map import MAX_NAME_LENGTH
from ..core.link import DEFAULT_ADDRESS
from ..core.messages import MIN_OIL_M2

MAX_AIRCRAFT = 16


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """What it takes for oil of one class to alert."""

    looks: Annotated[int, Meta(ge=1, le=20)] = 2
    min_area_m2: Annotated[float, Meta(ge=0, le=1e4)] = MIN_OIL_M2


class AircraftSettings(Struct, frozen=True, forbid_unknown_fields=True):
    edge: str
    name: str = ""
    """By default its address."""
    keys: Path | None = None
    """By default the station's."""


class GroundSettings(Struct, frozen=True, forbid_unknown_fields=True):
    edge: str | tuple[str, ...] = ()
    """Addresses, each with an optional `NAME=` before it."""
    keys: Path | None = None
    data: Path = Path("ground-data")
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    basemap: Path | None = None
    outline: Path | None = None
    notify: Annotated[tuple[str, ...], Meta(max_length=16)] = ()
    silence_s: Annotated[float, Meta(ge=2, le=3600)] = 10.0
    rules: dict[str, Rule] = {}
    """By oil class, or `default`."""
    aircraft: tuple[AircraftSettings, ...] = ()

    def rule_for(self, oil_class: str) -> Rule:
        return self.rules.get(oil_class) or self.rules.get("default") or Rule()

    @property
    def fleet(self) -> list[AircraftSettings]:
        """Those under `edge` and then those under `aircraft`, each with its name and keys."""
        given = [*aircraft_at([self.edge] if isinstance(self.edge, str) else self.edge), *self.aircraft]
        fleet = [AircraftSettings(a.edge, a.name or a.edge, a.keys or self.keys) for a in given]
        fleet = fleet or [AircraftSettings(DEFAULT_ADDRESS, DEFAULT_ADDRESS, self.keys)]
        if len(fleet) > MAX_AIRCRAFT:
            raise SlickwatchError(f"a ground station serves up to {MAX_AIRCRAFT} aircraft, not {len(fleet)}")
        if any(len(aircraft.name) > MAX_NAME_LENGTH or not aircraft.name.isprintable() for aircraft in given):
            raise SlickwatchError(f"an aircraft's name is one line of up to {MAX_NAME_LENGTH} characters")
        for values in ([aircraft.edge for aircraft in fleet], [aircraft.name for aircraft in fleet]):
            if twice := next((value for value in values if values.count(value) > 1), None):
                raise SlickwatchError(f"'{twice}' is given for two aircraft")
        return fleet


def aircraft_at(addresses: Sequence[str], keys: Sequence[Path] = ()) -> list[AircraftSettings]:
    """`keys` has a file for each address, or none."""
    if keys and len(keys) != len(addresses):
        raise SlickwatchError("give --keys once for all the aircraft, or once for each --edge in the same order")
    named = (address.rpartition("=") for address in addresses)
    return [AircraftSettings(edge, name, keys[at] if keys else None) for at, (name, _, edge) in enumerate(named)]
