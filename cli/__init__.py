"""The command line: arguments in, one call out. Commands import what they need, so that `--help` is quick."""
