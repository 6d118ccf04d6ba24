"""What all families share: preparation, cross-validation, search and the leaderboard."""
