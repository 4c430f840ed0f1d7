"""What runs on the ground: the link, the map, incidents, alerts, the hand-over and the viewer."""
