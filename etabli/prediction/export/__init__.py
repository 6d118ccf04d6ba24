"""`etabli export`: a model that answers with no study."""
