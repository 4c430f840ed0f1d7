"""A harbour and a camera, simulated from optics. `docs/simulator.md` states what is measured and what is assumed."""
