"""The nouns that the aircraft and the ground share, and their file formats."""

from .class_map import ClassMap
from .cube import Cube
from .cube_files import read_cube
from .errors import SlickwatchError

__all__ = ["ClassMap", "Cube", "SlickwatchError", "read_cube"]
