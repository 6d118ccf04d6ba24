"""The `etabli` command: thin callers of the library, and what they print."""
