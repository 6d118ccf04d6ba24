"""Why a model gave a row its answer. Only this package imports shap."""
