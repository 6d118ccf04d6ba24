"""The user's SQL, run by DuckDB on rows that our own readers have typed."""
