"""The CURVE keys that let an aircraft and its ground stations know each other."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import zmq
from zmq.utils import z85

from .config import read_config
from .errors import SlickwatchError
from .outputs import written_whole

_Key = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}$")]


class Keys(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format_version: Literal[1]
    secret: _Key
    aircraft: _Key
    """The aircraft's public key."""
    admitted: dict[str, _Key] = {}
    """In the aircraft's file: each ground station's public key, by name."""

    @property
    def public(self) -> str:
        return _public(self.secret)

    def __repr__(self) -> str:
        return f"Keys(public={self.public})"


def _public(secret: str) -> str:
    return z85.decode(zmq.curve_public(z85.encode(bytes.fromhex(secret)))).hex()


def _new_secret() -> str:
    return z85.decode(zmq.curve_keypair()[1]).hex()


def read_keys(path: Path | None) -> Keys | None:
    return path and read_config(Keys, path)


def make_keys(folder: Path, ground: str) -> tuple[Path, Path]:
    """Add a ground station, and the aircraft if it has no keys yet. No key is ever replaced."""
    if not re.fullmatch(r"\w[\w-]*", ground) or ground.lower() == "aircraft":
        raise SlickwatchError(f"'{ground}' cannot name a ground station; use letters, digits and hyphens")
    aircraft_path, ground_path = folder / "aircraft.key", folder / f"{ground}.key"
    if ground_path.exists():
        raise SlickwatchError(f"{ground_path} exists; name another ground station with --ground")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    secret = _new_secret()
    aircraft = read_config(Keys, aircraft_path) if aircraft_path.exists() else Keys(1, secret, _public(secret))
    station = Keys(1, _new_secret(), aircraft.aircraft)
    aircraft = msgspec.structs.replace(aircraft, admitted=aircraft.admitted | {ground: station.public})
    for path, keys in ((aircraft_path, aircraft), (ground_path, station)):
        with written_whole(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(msgspec.toml.encode({k: v for k, v in msgspec.structs.asdict(keys).items() if v}))
    return aircraft_path, ground_path
