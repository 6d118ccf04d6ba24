"""Creating a study: from the arguments of `init` to a folder with its first commit."""
