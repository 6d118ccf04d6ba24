"""`etabli monitor`: new rows against the training rows."""
