"""Running DVC. No other package imports it, or knows more of it than its files' formats."""
