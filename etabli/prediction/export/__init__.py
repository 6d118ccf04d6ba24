"""`etabli export`: a copy of a model that predicts without its study."""
