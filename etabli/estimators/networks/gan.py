"""A generator from normal noise, trained against a discriminator (Goodfellow and others, 2014).

Alone, that game drops rare categories. So the generator must also match the real rows' means and
covariances, and the discriminator is kept flat around real rows (Mescheder and others, 2018).
"""

from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from etabli.core.pickles import weights_of
from etabli.data.encoders.codec import FULL
from etabli.estimators import base
from etabli.estimators.networks.layers import dense_layers, forward

FLATNESS = 0.02
LARGEST_LOGIT = 15  # past it a softmax has no gradient left, and can never turn back


class GAN(base.Estimator):
    """A generator from normal noise, trained against a discriminator. Rows are bytes, up to 255.

    Parameters
    ----------
    noise : int, default=64
        The numbers that each row is made from.
    hidden : list of int, default=(256, 256)
        The widths of the generator's layers, mirrored in the discriminator.
    steps, batch_size, learning_rate
    moments : float, default=0.2
        The weight of matching the real rows' means and covariances.
    random_state : int, optional
    device : {"cpu", "cuda", "auto"}, default="cpu"
    likelihoods : list of (str, int), optional
        Runs of columns, each with its width: "categorical" for the one-hot columns of one
        variable, or "pixels". By default all are pixels.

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
            gap = MomentGap(X, layout)
            generator = _generator(widths).to(device)
            judge = dense_layers([*widths[:0:-1], 1], slope=0.2).to(device)
            with torch.no_grad():  # it starts from each column's own distribution
                generator[-1].bias.copy_(layout.logits(gap.mean))

            def losses_of(rows: np.ndarray) -> dict[str, torch.Tensor]:
                real = layout.tensor(X[rows]).requires_grad_()
                logits = generator(torch.randn(self.batch_size, self.noise).to(device))
                probabilities = layout.probabilities(
                    LARGEST_LOGIT * torch.tanh(logits / LARGEST_LOGIT)
                )
                # The judge sees drawn categories; the gradient goes through their probabilities.
                fake = layout.drawn(probabilities.detach()) + probabilities - probabilities.detach()
                # Both learn in one step, so each loss must reach its own network alone.
                fooled = judge.requires_grad_(False)(fake).mean()
                on_real, on_fake = judge.requires_grad_(True)(real), judge(fake.detach())
                slope = torch.autograd.grad(on_real.sum(), real, create_graph=True)[0]
                errors = softplus(-on_real).mean() + softplus(on_fake).mean()
                return {
                    "generator": self.moments * gap(probabilities) - fooled,
                    "discriminator": errors + FLATNESS * slope.square().sum(1).mean(),
                }

            epochs = max(self.steps // -(-len(X) // self.batch_size), 1)
            plan = loop.Schedule("adam", self.learning_rate, 0, self.batch_size, epochs, 0)
            plan.anneal, plan.betas = True, (0.5, 0.99)
            both, everyone = torch.nn.ModuleList([generator, judge]), np.arange(len(X))
            self.loss_curve_ = loop.train(both, losses_of, everyone, everyone[:0], plan)
        self.weights_ = weights_of(_folded(generator), widths=widths, outputs=self.runs_)
        return self

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw new rows.

        Parameters
        ----------
        count : int
        rng : numpy.random.Generator

        Returns
        -------
        ndarray of shape (count, features)
        """
        logits = forward(rng.normal(size=(count, self.noise)), list(self.weights_.values()))
        logits = LARGEST_LOGIT * np.tanh(logits / LARGEST_LOGIT)
        rows, start = np.zeros(logits.shape, np.uint8), 0
        for kind, width in self.runs_:
            run, start = slice(start, start + width), start + width
            if kind == "pixels":
                rows[:, run] = (FULL * expit(logits[:, run])).round()
            else:
                drawn = (logits[:, run] + rng.gumbel(size=(count, width))).argmax(axis=1)
                rows[np.arange(count), run.start + drawn] = FULL
        return rows


def _generator(widths: list[int]) -> Any:
    from torch import nn

    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-2])


def _folded(generator: Any) -> Any:
    """Each batch norm merged into the layer before it, which leaves plain dense layers."""
    from torch import nn

    pairs = zip(generator[:-1:3], generator[1::3], strict=True)
    return nn.Sequential(*(nn.utils.fuse_linear_bn_eval(*pair) for pair in pairs), generator[-1])
