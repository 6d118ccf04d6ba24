"""The user's SQL, which DuckDB runs on rows that Établi's readers have typed."""
