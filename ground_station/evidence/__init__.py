"""From frames to the evidence grid, the state of each cell, its regions and the map."""
