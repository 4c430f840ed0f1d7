"""From oil in frames to one incident for each slick. `docs/architecture.md` gives the rules."""
