"""The aircraft's end of the link."""
