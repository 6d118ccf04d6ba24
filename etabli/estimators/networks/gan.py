"""A generator trained against a discriminator (Goodfellow and others, 2014).

Adversarial training alone tends to drop rare categories. So the generator must also match the means
and covariances of the real rows, and a gradient penalty keeps the discriminator flat around real
rows (Mescheder and others, 2018).
"""

from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from etabli.core.pickles import weights_of
from etabli.data.encoders.codec import FULL
from etabli.estimators import base
from etabli.estimators.networks.layers import build_dense_layers, forward

FLATNESS = 0.02
LARGEST_LOGIT = 15  # Beyond this, a softmax has no gradient left and cannot recover.


class GAN(base.Estimator):
    """A generative adversarial network, which makes synthetic rows from Gaussian noise.

    The values in its rows are bytes, from 0 to 255.

    Parameters
    ----------
    noise : int, default=64
        The number of random values that each row is generated from.
    hidden : list of int, default=(256, 256)
        The width of each hidden layer of the generator. The discriminator has them in reverse
        order.
    steps : int, default=3000
        The number of training steps. It is rounded down to whole epochs, with a minimum of one.
    batch_size : int, default=256
        The number of generated rows in a step, and the maximum number of real ones.
    learning_rate : float, default=0.003
        The optimiser's step size at its peak. It rises during a short warm-up, and then falls to 0
        along a cosine.
    moments : float, default=0.2
        The weight of the loss that makes the generated rows match the means and covariances of the
        real rows.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.
    likelihoods : list of (str, int), optional
        The kind and the number of columns for each block of consecutive columns. The kind is
        "categorical" (the one-hot columns of one variable) or "pixels". By default all columns are
        pixels.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[255, 0], [0, 255]] * 20, np.uint8)
    >>> model = GAN(hidden=[8], steps=20, likelihoods=[("categorical", 2)], random_state=0).fit(X)
    >>> model.sample(3, np.random.default_rng(0)).sum(axis=1).tolist()
    [255, 255, 255]
    """

    takes_sparse = False
    dtypes = (np.float32, np.uint8)
    _parameter_constraints: ClassVar = {
        "noise": base.COUNT,
        "hidden": [list, tuple],
        "steps": base.COUNT,
        "batch_size": [base.Interval(base.Integral, 4, None, closed="left")],
        "learning_rate": base.POSITIVE,
        "moments": base.NOT_NEGATIVE,
    }

    def __init__(
        self,
        noise: int = 64,
        hidden: tuple[int, ...] | list[int] = (256, 256),
        steps: int = 3000,
        batch_size: int = 256,
        learning_rate: float = 0.003,
        moments: float = 0.2,
        random_state: int | None = None,
        device: str = "cpu",
        likelihoods: list[tuple[str, int]] | None = None,
    ) -> None:
        self.noise = noise
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.moments = moments
        self.random_state = random_state
        self.device = device
        self.likelihoods = likelihoods

    def fit(self, X: Any, y: Any = None) -> Self:
        import torch
        from torch.nn.functional import softplus

        from etabli.estimators.networks import loop
        from etabli.estimators.networks.gan_rows import MomentGap, RowLayout

        X, device = self._rows_to_fit(X), loop.find_device(self.device)
        self.runs_ = self.likelihoods or [("pixels", X.shape[1])]
        widths = [self.noise, *self.hidden, X.shape[1]]
        with loop.seeded(check_random_state(self.random_state).randint(2**31 - 1)):
            layout = RowLayout(self.runs_, device)
            moment_loss = MomentGap(X, layout)
            generator = _build_generator(widths).to(device)
            discriminator = build_dense_layers([*widths[:0:-1], 1], slope=0.2).to(device)
            with torch.no_grad():  # The generator starts from each column's own distribution.
                generator[-1].bias.copy_(layout.logits(moment_loss.mean))

            def compute_losses(rows: np.ndarray) -> dict[str, torch.Tensor]:
                """Return the generator's and the discriminator's loss for these real rows."""
                real = layout.tensor(X[rows]).requires_grad_()
                logits = generator(torch.randn(self.batch_size, self.noise).to(device))
                probabilities = layout.probabilities(
                    LARGEST_LOGIT * torch.tanh(logits / LARGEST_LOGIT)
                )
                # The discriminator sees sampled categories, but the gradient flows through their
                # probabilities (the straight-through estimator).
                fake = layout.drawn(probabilities.detach()) + probabilities - probabilities.detach()
                # Both networks are updated in one step, so each loss must reach only its own.
                fake_score = discriminator.requires_grad_(False)(fake).mean()
                on_real, on_fake = (
                    discriminator.requires_grad_(True)(real),
                    discriminator(fake.detach()),
                )
                gradient = torch.autograd.grad(on_real.sum(), real, create_graph=True)[0]
                errors = softplus(-on_real).mean() + softplus(on_fake).mean()
                return {
                    "generator": self.moments * moment_loss(probabilities) - fake_score,
                    "discriminator": errors + FLATNESS * gradient.square().sum(1).mean(),
                }

            epochs = max(self.steps // -(-len(X) // self.batch_size), 1)
            schedule = loop.Schedule("adam", self.learning_rate, 0, self.batch_size, epochs, 0)
            schedule.anneal, schedule.betas = True, (0.5, 0.99)
            networks, all_rows = torch.nn.ModuleList([generator, discriminator]), np.arange(len(X))
            self.loss_curve_ = loop.train(
                networks, compute_losses, all_rows, all_rows[:0], schedule
            )
        self.weights_ = weights_of(_fold_batch_norms(generator), widths=widths, outputs=self.runs_)
        return self

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Generate new rows.

        Parameters
        ----------
        count : int
            The number of rows to return.
        rng : numpy.random.Generator

        Returns
        -------
        ndarray of shape (count, features)
        """
        logits = forward(rng.normal(size=(count, self.noise)), list(self.weights_.values()))
        logits = LARGEST_LOGIT * np.tanh(logits / LARGEST_LOGIT)
        rows, start = np.zeros(logits.shape, np.uint8), 0
        for kind, width in self.runs_:
            block, start = slice(start, start + width), start + width
            if kind == "pixels":
                rows[:, block] = (FULL * expit(logits[:, block])).round()
            else:
                drawn = (logits[:, block] + rng.gumbel(size=(count, width))).argmax(axis=1)
                rows[np.arange(count), block.start + drawn] = FULL
        return rows


def _build_generator(widths: list[int]) -> Any:
    """Build the generator: dense layers with batch normalisation and ReLU between them."""
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-2])


def _fold_batch_norms(generator: Any) -> Any:
    """Return the generator's dense layers, with each batch normalisation merged into its layer."""
    from torch import nn

    pairs = zip(generator[:-1:3], generator[1::3], strict=True)
    return nn.Sequential(*(nn.utils.fuse_linear_bn_eval(*pair) for pair in pairs), generator[-1])
