"""From labelled captures to a model file. Needs the `train` extra."""
