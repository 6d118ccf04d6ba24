"""Images, sounds and signals. Each is a cell of bytes, in a row with its file name and label."""
