"""The code that all task families share: preparation, training, search and the leaderboard."""
