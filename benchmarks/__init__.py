"""Long measurements. Each is run as `python -m benchmarks.NAME`; see docs/benchmarks.md."""
