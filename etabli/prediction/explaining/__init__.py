"""Explanations of a model's predictions. Only this package imports shap."""
