"""Time series: their frequency and season, and their rows on an even grid."""
