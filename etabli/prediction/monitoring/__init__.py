"""`etabli monitor`: drift detection, which compares new rows with the training rows."""
