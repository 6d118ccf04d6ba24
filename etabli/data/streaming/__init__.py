"""`data.streaming`: reading a table of any size into files, one piece at a time."""
