"""Users' data: one package for each modality, then encoders, the partition and the audit."""
