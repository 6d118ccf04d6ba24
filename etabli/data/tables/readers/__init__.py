"""From a file, in whatever format and dialect, to named columns of cells."""
