"""What the neural networks for images and signals share.

Images stay in memory as bytes, and are converted to floats one batch at a time.
"""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state

from etabli.core.pickles import weights_of
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out

BATCH_TO_PREDICT = 256
CONSTRAINTS = base.SCHEDULE | {
    "epochs": [*base.COUNT, None],
    "augment": [list, tuple],
    "threads": base.COUNT,
    "class_weight": base.CLASS_WEIGHT,
}


class VisionClassifier(base.Classifier):
    """The base of classifiers of images and signals.

    Rows are flat, as scikit-learn requires, and `input_shape` restores their shape.
    """

    takes_raw = True
    takes_sparse = False
    dtypes = (np.float32, np.uint8)
    allows_gaps = True

    augment: Any
    input_shape: Any
    threads: int
    random_state: Any
    device: str
    validation_fraction: float

    def _validate_params(self) -> None:
        """Check the hyperparameters, including the names in `augment`."""
        super()._validate_params()
        if not set(self.augment) <= {"shift", "flip"}:
            raise ValueError("augment must be a list that holds only shift, flip or both.")

    def _build_network(self) -> Any:
        """Build the torch network that is to be trained."""
        raise NotImplementedError

    def _to_batch_tensor(self, X: np.ndarray, device: Any) -> Any:
        """Convert flat rows to a float tensor on the device, with `input_shape` for each row."""
        import torch

        shape = self.input_shape or (1, X.shape[1])
        return torch.from_numpy(X.astype(np.float32)).to(device).view(len(X), *shape)

    def _learn(
        self, X: np.ndarray, codes: np.ndarray, weights: np.ndarray, groups: Any, times: Any
    ) -> Self:
        """Train the network with early stopping, store its weights, and return self."""
        import torch

        from etabli.estimators.networks import loop

        rng, device = check_random_state(self.random_state), loop.find_device(self.device)
        with loop.seeded(rng.randint(2**31 - 1), self.threads):
            network = self._build_network().to(device)
            targets = torch.from_numpy(codes).to(device)
            importance = torch.from_numpy(weights / weights.mean()).float().to(device)

            def compute_loss(rows: np.ndarray) -> torch.Tensor:
                """Return the weighted mean cross-entropy of these rows, augmented if it is
                training.
                """
                batch = self._to_batch_tensor(X[rows], device)
                batch = augmented(batch, self.augment) if network.training else batch
                losses = torch.nn.functional.cross_entropy(
                    network(batch), targets[rows], reduction="none"
                )
                return (losses * importance[rows]).mean()

            split = hold_out(codes, self.validation_fraction, rng, groups, times)
            schedule = loop.build_annealed_schedule(self, len(split[0]))
            self.loss_curve_ = loop.train_and_stop_early(
                network, compute_loss, split, schedule, times
            )
        self.weights_ = weights_of(
            network, input_shape=self.input_shape, layers=str(network).splitlines()
        )
        return self

    def restored(self) -> Any:
        """Return the fitted torch network, rebuilt from the stored weights, in evaluation mode."""
        import torch

        with torch.random.fork_rng(devices=[]):
            network = self._build_network()
        network.load_state_dict(
            {name: torch.tensor(weight) for name, weight in self.weights_.items()}
        )
        return network.eval()

    def _through(self, network: Any, X: np.ndarray) -> np.ndarray:
        """Run the rows through the network in batches, and return its outputs.

        A model that was trained on a GPU falls back to the CPU if there is no GPU.
        """
        import torch

        from etabli.estimators.networks import loop

        device = loop.find_device("auto" if self.device == "cuda" else self.device)
        with loop.seeded(0, self.threads), torch.no_grad():
            network = network.to(device).eval()
            batches = (
                X[start : start + BATCH_TO_PREDICT] for start in range(0, len(X), BATCH_TO_PREDICT)
            )
            return np.concatenate(
                [network(self._to_batch_tensor(batch, device)).cpu().numpy() for batch in batches]
            )

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(softmax(self._through(self.restored(), X).astype(float), axis=1))


def augmented(batch: Any, kinds: Any) -> Any:
    """Return the batch after the augmentations that `kinds` names.

    "flip" mirrors a random half of the rows. "shift" moves the whole batch by up to a sixteenth of
    each side.
    """
    import torch

    if "flip" in kinds:
        is_flipped = (torch.rand(len(batch)) < 0.5).to(batch.device)
        batch = torch.where(is_flipped.view(-1, *[1] * (batch.ndim - 1)), batch.flip(-1), batch)
    for axis in range(2, batch.ndim) if "shift" in kinds else ():
        size, max_shift = batch.shape[axis], max(batch.shape[axis] // 16, 1)
        indices = (torch.arange(size) + torch.randint(-max_shift, max_shift + 1, ())).clamp(
            0, size - 1
        )
        batch = batch.index_select(axis, indices.to(batch.device))
    return batch
