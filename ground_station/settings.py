"""The ground station's configuration. `deploy/ground.toml` explains each key."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ..core.link import DEFAULT_ADDRESS
from ..core.messages import MIN_OIL_M2


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """What it takes for oil of one class to alert."""

    looks: Annotated[int, Meta(ge=1, le=20)] = 2
    min_area_m2: Annotated[float, Meta(ge=0, le=1e4)] = MIN_OIL_M2


class GroundSettings(Struct, frozen=True, forbid_unknown_fields=True):
    edge: str = DEFAULT_ADDRESS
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

    def rule_for(self, oil_class: str) -> Rule:
        return self.rules.get(oil_class) or self.rules.get("default") or Rule()
