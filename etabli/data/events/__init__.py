"""Tables that are built from event logs, with one row for each entity and cut-off."""
