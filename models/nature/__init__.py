"""How water, oil, sky and other materials shape a spectrum. Training and the simulator both draw from it."""
