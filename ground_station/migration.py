"""Bring a ground database of version 1 up to date. Its incidents, numbers, decisions and maps stay as they were."""

import json
import time

import msgspec
import numpy as np
from msgspec.structs import replace

from ..core.cube_coding import unsqueeze
from .evidence.legend import Code
from .evidence.mosaic import squeezed_codes, store_section
from .evidence.plane import Window
from .incidents.incident import ALERTED, Incident
from .incidents.register import Finding, Register
from .store.archive import BLOCK_FRAMES, BLOCK_S, Archive
from .store.damage import Damage
from .store.database import Database
from .store.schema import VERSION_2

_TILE, _FRAMES_A_BLOCK = 256, 16
_BEFORE_EVERY_BLOCK = -2
_ELAPSED = "CASE WHEN json_valid(summary) THEN coalesce(json_extract(summary, '$.elapsed_s'), 0) ELSE 0 END"


def from_version_1(db: Database, damage: Damage) -> None:
    """Within one transaction. The old tracker's working tables go, and frames that it had not reached are queued."""
    db.script("ALTER TABLE pending RENAME TO old_pending; ALTER TABLE blocks RENAME TO old_blocks")
    db.script(f"DROP INDEX blocks_untracked; {VERSION_2}")
    db.write(f"UPDATE frames SET block = CAST(({_ELAPSED}) / {BLOCK_S} + frame / {BLOCK_FRAMES}.0 AS INTEGER)")
    span = f"SELECT min({_ELAPSED}), max({_ELAPSED}) FROM frames WHERE run = number"
    # It was never recorded whether a flight had ended, and its report made no gap of that.
    db.write(f"UPDATE runs SET (first_elapsed_s, last_elapsed_s) = ({span}), finished = 1")
    untracked = f"(run, frame / {_FRAMES_A_BLOCK}) IN (SELECT run, number FROM old_blocks WHERE NOT tracked)"
    waiting = f"(run, frame) IN (SELECT run, frame FROM old_pending) OR {untracked}"
    db.write(f"INSERT INTO pending SELECT DISTINCT NULL, run, block FROM frames WHERE {waiting}")
    _keep_incidents(db, damage)
    _keep_maps(db, damage)
    db.script(
        "; ".join(f"DROP TABLE {name}" for name in ("old_pending", "old_blocks", "tiles", "incidents", "members"))
    )


def _keep_incidents(db: Database, damage: Damage) -> None:
    """Each stands in the record of every run that saw it. One that was merged stands with the one that it joined."""
    register, incidents = Register(db, damage), dict[int, Incident]()
    for number, text in db.rows("SELECT id, incident FROM incidents"):
        with damage.set_aside(f"incident {number}"):
            incidents[number] = msgspec.json.decode(text, type=Incident)
    for incident in incidents.values():
        root = incident
        for _ in incidents:
            if root.merged_into not in incidents:
                break
            root = incidents[root.merged_into]
        announced = replace(incident.seen, outline="") if incident.state in ALERTED and incident.told else None
        for run in root.seen.runs:
            # Frames that were still waiting must find the incident, however long ago they were flown.
            heard_s = time.time() if db.value("SELECT 1 FROM pending WHERE run = ?", run) else incident.seen.last_seen_s
            register.put(Finding(run, replace(incident, announced=announced), heard_s))
        db.write("UPDATE log SET runs = ? WHERE incident = ?", json.dumps(root.seen.runs), incident.id)


def _keep_maps(db: Database, damage: Damage) -> None:
    archive = Archive(db, damage)
    for revision, run, x, y in db.rows("SELECT revision, run, x, y FROM tiles"):
        with damage.set_aside(f"tile {x}, {y}", run):
            keys = np.zeros((2, _TILE, _TILE), np.uint32)
            unsqueeze(db.value("SELECT data FROM tiles WHERE revision = ?", revision), keys)
            codes = squeezed_codes(_codes_of(*keys, unknown=len(archive.run(run).classes) + 1))
            store_section(db, run, _BEFORE_EVERY_BLOCK, 0, 1, Window(0, x * _TILE, y * _TILE, _TILE, _TILE), codes)


def _codes_of(fine: np.ndarray, coarse: np.ndarray, unknown: int) -> np.ndarray:
    """A key of version 1 was: judged (1 bit), rank (24), label + 1 (7). Coarse maps had a layer of their own."""
    codes = np.where(fine & 127, (fine & 127) - 1, Code.NOT_FLOWN)
    from_coarse = np.array([Code.NOT_FLOWN, 0, Code.CLEAN_COARSE, Code.OIL_COARSE, unknown]).take(coarse & 127)
    is_later = coarse >> 7 >= (fine >> 7 & 2**24 - 1) * (fine >= 2**31)
    shows_coarse = (((coarse & 127) > 1) & is_later) | (codes == Code.NOT_FLOWN)
    return np.where(shows_coarse, from_coarse, codes).astype(np.uint8)
