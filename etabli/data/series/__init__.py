"""Time series: their frequency, their season, and their rows on an evenly spaced grid."""
