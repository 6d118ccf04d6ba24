"""One module for each task's figures, found by the task's name, and what they share."""
