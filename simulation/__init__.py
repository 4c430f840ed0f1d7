"""The optics of water and oil, a harbour and a camera. `docs/simulator.md` says what is measured and what assumed."""
