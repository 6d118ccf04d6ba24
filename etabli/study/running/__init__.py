"""Running a study, checking it, and what DVC can't see by itself."""
