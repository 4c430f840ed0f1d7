"""What runs on the ground: the receiver, the store, the alerts and the viewer."""
