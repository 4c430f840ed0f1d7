"""`python -m benchmarks [PART ...]` prints Markdown tables."""

import importlib
import os
import platform
import sys

PARTS = (
    "speed",
    "commands",
    "sizes",
    "changing_light",
    "detection",
    "measured",
    "real_water",
    "water_peers",
    "real_scenes",
    "indian_pines",
    "link",
    "ground",
    "surveys",
    "fleet",
    "fleet_quick",
    "training",
    "minerals",
    "soak",
)

# Some machines pin OpenBLAS to an old kernel, which would slow the peers.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for part in sys.argv[1:] or [part for part in PARTS if not part.endswith("_quick")]:
    print()
    for line in importlib.import_module(f"benchmarks.{part}").measure():
        print(line, flush=True)
