"""Satellite scenes, from the numbers that are delivered to reflectance."""
