"""The aircraft's configuration. `deploy/edge.toml` explains each key."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from ..core.actions import Exposure
from ..core.link import DEFAULT_ADDRESS
from ..core.pose import ULTRIS_FIELD_OF_VIEW_DEG

CAMERA_RATE_HZ = 4.0
Mount = Literal["auto", "fixed", "stabilised", "gimbal"]


class EdgeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    FILE_OR_NAME: ClassVar = ("source", "model", "telemetry", "panel")

    source: str
    model: str
    backend: Literal["cpu", "tensorrt", "tensorrt-fp32", "torch"] = "cpu"
    fps: Annotated[float, Meta(ge=0.01, le=1000)] | None = None

    white: Path | None = None
    dark: Path | None = None
    white_dark: Path | None = None
    scale: Annotated[float, Meta(gt=0, lt=1e30)] | None = None
    panel: float | str = 1.0
    references: Path = Path("references")

    factory_file: Path | None = None
    camera_settings: Path | None = None
    distance_reference: Path | None = None
    exposure_ms: Exposure = 10.0
    latency_ms: Annotated[float, Meta(ge=0, le=5000)] = 250.0
    connect_s: Annotated[float, Meta(gt=0, le=3600)] = 60.0
    field_of_view_deg: Annotated[float, Meta(ge=1, le=150)] = ULTRIS_FIELD_OF_VIEW_DEG

    telemetry: str | None = None
    mount: Mount = "auto"
    mount_yaw_deg: Annotated[float, Meta(ge=-360, le=360)] = 0.0
    takeoff_height_m: Annotated[float, Meta(ge=-50, le=1000)] = 0.0

    record: Path = Path("recordings")
    recording: bool = True
    cubes: bool = True
    reserve_gb: Annotated[float, Meta(ge=0, le=1e6)] = 0.0

    bind: str = DEFAULT_ADDRESS
    keys: Path | None = None

    scene: Literal["harbour", "clean", "spill", "tanks"] = "harbour"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
