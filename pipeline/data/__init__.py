"""Users' data: reading, column types, encoding, the partition and the audit."""
