"""Tables: any format and dialect, to typed columns."""
