"""The HTTP server of `etabli serve` and of an exported folder."""
