"""From counts to reflectance, and on to a model's features in the same pass."""
