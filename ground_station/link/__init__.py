"""The ground's end of the link."""
