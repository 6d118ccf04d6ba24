"""The user's data: one package per modality, the encoders, the split and the audit."""
