"""Images, sounds and signals: each is one cell of bytes, in a table with its file and label."""
