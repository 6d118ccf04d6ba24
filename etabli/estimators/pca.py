"""Principal components, of dense or sparse rows."""

from typing import Any

from sklearn.decomposition import PCA

from etabli.core.errors import EtabliError


class PrincipalComponents(PCA):
    """scikit-learn's, with a refusal that names the setting."""

    def _fit(self, X: Any) -> Any:
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2 and isinstance(self.n_components, int):
            most = min(shape) - hasattr(X, "toarray")
            if self.n_components > most > 0:
                raise EtabliError(
                    f"n_components: {self.n_components} are too many for n_samples={shape[0]} rows "
                    f"of n_features={shape[1]} encoded columns. Write at most {most}."
                )
        return super()._fit(X)
