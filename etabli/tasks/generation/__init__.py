"""Generation: making synthetic rows that resemble the real ones."""
