"""What leaves the station: a radio line, exports and the report."""
