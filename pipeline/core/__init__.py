"""What every layer shares: errors, paths, files, the terminal and worker processes."""
