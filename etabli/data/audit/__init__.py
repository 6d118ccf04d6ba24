"""What in the data would make the scores a lie."""
