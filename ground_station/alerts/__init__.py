"""Alarms about the aircraft and the station, and the sending of every alert."""
