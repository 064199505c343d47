import weakref

import numpy as np
import pytest
import torch
from sklearn.neighbors import NearestCentroid
from torch.nn import functional

from protoc.data import Dataset
from protoc.model.layers import Conv, Linear, through
from protoc.training.methods.ncm import ToOwnMean
from protoc.training.parts.batches import Batches
from protoc.training.parts.embeddings import architecture
from protoc.training.parts.embeddings.network import Network
from protoc.training.parts.images import Warper
from protoc.training.parts.objectives import bank
from protoc.training.parts.objectives.means import RunningMeans, mean_losses
from protoc.training.parts.optimizers import orthogonalized
from protoc.training.recipe import Recipe
from training.support import blobs, method_for, rows_of, task_of


def normal(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).standard_normal(shape))


def random_rows(count, shape, n_classes=3):
    rng = np.random.default_rng(0)
    tops = np.resize([255, 60, 150][: shape[2]], np.prod(shape))
    levels = rng.integers(0, tops, (count, len(tops))).astype(np.uint8)
    return rows_of(levels, np.arange(count) % n_classes, shape)


def test_the_nca_loss_is_the_published_one_and_its_gradient_matches_finite_differences():
    classes, rows = torch.arange(12) % 3, torch.tensor([0, 4, 11, 4])
    memory = bank.Bank(normal(12, 5), classes, np.random.default_rng(0))
    points = normal(4, 5, seed=1).requires_grad_()

    def losses(points):
        return memory.losses(functional.normalize(points), rows, 0.3)

    for point, row, loss in zip(functional.normalize(points), rows, losses(points), strict=True):
        weights = {j: (point @ memory.points[j] / 0.3).exp() for j in range(12) if j != row}
        own = sum(weight for j, weight in weights.items() if classes[j] == classes[row])
        assert loss.item() == pytest.approx(-(own / sum(weights.values())).log().item())
    assert torch.autograd.gradcheck(losses, points)


def test_a_large_bank_takes_turns_and_no_row_meets_itself(monkeypatch):
    monkeypatch.setattr(bank, "MAX_RIVALS", 4)
    # Each row has one twin, at a right angle to all the other rows.
    points, classes = torch.eye(6).repeat(2, 1), torch.arange(6).repeat(2)
    memory = bank.Bank(points, classes, np.random.default_rng(0))
    turns = torch.stack([memory.losses(points, torch.arange(12), 0.05) for _ in range(3)])
    assert (turns < 1e-3).sum(0).tolist() == [1] * 12
    assert (turns < 1e-3).sum(1).tolist() == [4] * 3


def test_the_bank_moves_by_its_momentum_and_keeps_unit_length():
    memory = bank.Bank(torch.eye(2), torch.arange(2), np.random.default_rng(0))
    memory.update(torch.tensor([[0.0, 1.0]]), torch.tensor([0]), momentum=4 / 7)
    assert memory.points.numpy() == pytest.approx(np.array([[0.8, 0.6], [0, 1]]))


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("online", [3, 5, 9]),  # (2 + 4) / 2, (2·3 + 9) / 3, (3·5 + 21) / 4
        ("condensation", [3, 5, 13]),  # the same, but then (1·5 + 21) / 2
        ("decay", [3, 4.5, 8.625]),  # 3, then ¾·3 + ¼·9, then ¾·4.5 + ¼·21
    ],
)
def test_the_three_mean_updates(update, expected):
    means, history = RunningMeans(update, torch.zeros(2, 1), decay=0.75), []
    epochs = [[([2.0, 7.0, 4.0], [0, 1, 0]), ([9.0], [0])], [([21.0], [0])]]
    for batches in epochs:
        means.start_epoch()
        for values, classes in batches:
            means.add(torch.tensor(values)[:, None], torch.tensor(classes))
            history.append(means.values[:, 0].tolist())
    assert history == [[value, 7] for value in expected]


@pytest.mark.parametrize(("squared", "gap"), [(False, (5 - 1) / 2), (True, (25 - 1) / 2)])
def test_the_ncm_loss_and_its_gradient(squared, gap):
    means = torch.tensor([[3.0, 4.0], [0.0, 1.0]])
    loss = mean_losses(torch.zeros(1, 2), means, torch.tensor([0]), squared, temperature=2)
    assert loss.item() == pytest.approx(np.log1p(np.exp(gap)))
    inputs = normal(6, 4).requires_grad_(), normal(3, 4, seed=1).requires_grad_()
    classes = torch.arange(6) % 3
    assert torch.autograd.gradcheck(lambda *both: mean_losses(*both, classes, squared, 0.5), inputs)


def test_linear_ncm_has_the_gradient_of_means_that_move_with_the_projection():
    rows, rng = random_rows(30, (1, 1, 3)), np.random.default_rng(0)
    recipe = Recipe(embedding="linear", width=2, means="exact", distance="squared")
    batches = Batches(rows, recipe, rng)
    layers = architecture.layers(rows, recipe)
    network = Network(layers, batches.mean, batches.gains, rng)
    weights = network.blocks[0].weights.requires_grad_()
    x = (batches.levels - batches.mean) * batches.gains
    ToOwnMean(network, batches, recipe).losses(network(x), torch.arange(30), 0).sum().backward()

    def loss(weights):
        points = x.double() @ weights.T / 2**0.5
        means = torch.stack([points[batches.classes == index].mean(0) for index in range(3)])
        logits = -(torch.cdist(points, means) ** 2)
        return functional.cross_entropy(logits, batches.classes, reduction="sum").item()

    nudges = 1e-5 * torch.eye(6).double().view(6, 2, 3)
    slopes = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-5 for nudge in nudges]
    assert weights.grad.flatten().tolist() == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("embedding", ["linear", "mlp"])
def test_class_means_and_answers_equal_scikit_learns(embedding):
    x, y = blobs(spread=4.0)
    task = task_of(Dataset.from_arrays(x, y))
    method = method_for("ncm", task, embedding=embedding)
    recipe = Recipe(
        embedding=embedding, width=4, layers=(8, 8) * (embedding == "mlp"), momentum=0.9, steps=30
    )
    fit = method.solve(task.rows, recipe, 0, lambda done: None)
    points = through(fit.layers, task.rows.levels)
    reference = NearestCentroid().fit(points, y)
    assert fit.prototypes.points == pytest.approx(reference.centroids_, abs=1e-4)
    assert (fit.scores(task.rows.levels, 3).argmax(axis=1) == reference.predict(points)).all()


@pytest.mark.parametrize(
    ("embedding", "shape", "bits"),
    [
        ("linear", (1, 1, 3), 4),
        ("mlp", (5, 1, 3), 2),
        ("conv", (9, 14, 3), 4),
        ("conv", (40, 1, 2), 8),
    ],
)
def test_the_folded_layers_equal_the_network_and_lie_on_their_grids(embedding, shape, bits):
    rows, rng = random_rows(200, shape), np.random.default_rng(0)
    batches = Batches(rows, Recipe(embedding=embedding, width=4), rng)
    windows = architecture.windows(shape, 1) if embedding == "conv" else []
    sizes = (6,) * (len(windows) + (embedding != "linear"))
    recipe = Recipe(embedding=embedding, width=4, layers=sizes, bits_w=bits, pooled=shape[1] == 1)
    layers = architecture.layers(rows, recipe)
    network = Network(layers, batches.mean, batches.gains, rng)
    for index, vector in enumerate(network.vectors):
        vector += 0.5 * normal(len(vector), seed=index)
    network.impose_grids(batches.draw()[0])
    network.training = False

    values = rows.levels.astype(float)
    for layer in network.layers():
        values = layer(values)
        if isinstance(linear := layer.filters if isinstance(layer, Conv) else layer, Linear):
            counts = linear.weights / linear.steps[:, None]
            assert counts == pytest.approx(counts.round(), abs=1e-6)
            assert -(2 ** (linear.bits - 1)) <= counts.round().min()
            assert counts.round().max() < 2 ** (linear.bits - 1)
            assert (linear.ceiling is not None) == linear.relu
    assert values.std(axis=0).min() > 0.01
    assert values == pytest.approx(batches.through(network).numpy(), abs=1e-3)


@pytest.mark.parametrize("shape", [(8, 8, 1), (16, 16, 1), (28, 28, 1), (24, 32, 1), (3, 2, 1)])
def test_the_convolutions_read_every_pixel_of_a_grey_image(shape):
    x = torch.ones(1, 1, *shape[:2], requires_grad=True)
    y = x
    for window in architecture.windows(shape, architecture.first_stride(shape)):
        assert y.shape[2:] == window.shape[:2]
        y = functional.avg_pool2d(y, window.size, window.stride)
    y.sum().backward()
    assert (x.grad > 0).all()


def test_muon_evens_out_the_singular_values():
    left, _, right = torch.linalg.svd(normal(4, 9), full_matrices=False)
    result = orthogonalized(left * torch.tensor([20, 5, 2, 1]) @ right)
    assert (left.T @ result @ right.T).numpy() == pytest.approx(np.eye(4), abs=0.35)


@pytest.mark.parametrize("shape", [(6, 9, 2), (20, 1, 3)])
def test_a_warp_moves_places_and_keeps_channels_apart(shape):
    warper, rng = Warper(shape, "cpu"), np.random.default_rng(0)
    x = normal(5, *shape).float()
    x[..., 0] = 7
    assert warper(x.flatten(1), 0, rng).numpy() == pytest.approx(x.flatten(1).numpy(), abs=1e-4)
    warped = warper(x.flatten(1), 0.1, rng).view_as(x)
    assert warped[..., 0].numpy() == pytest.approx(7)
    assert (warped - x).abs().mean() > 0.1


def test_quarter_turns_are_classes_of_their_own():
    rows = rows_of(np.array([[1, 2, 3, 4]], np.uint8), np.array([1]), (2, 2, 1))
    batches = Batches(
        rows, Recipe(embedding="conv", width=2, quarter_turns=True), np.random.default_rng(0)
    )
    assert batches.levels.tolist() == [[1, 2, 3, 4], [2, 4, 1, 3], [4, 3, 2, 1], [3, 1, 4, 2]]
    assert batches.classes.tolist() == [1, 3, 5, 7]


def test_focus_favours_doubtful_rows_but_not_hopeless_ones():
    rows = random_rows(256, (1, 1, 3))
    batches = Batches(rows, Recipe(embedding="mlp", width=2, focus=0.5), np.random.default_rng(0))
    batches.record(torch.arange(256), torch.tensor([1.0, 30.0, *[0.001] * 254]))
    counts = torch.cat([batches.draw()[1] for _ in range(20)]).bincount()
    assert counts[0] > 100 * counts[1] > 0


def test_batches_free_their_rows_as_soon_as_a_fit_drops_them():
    batches = Batches(random_rows(256, (1, 1, 3)), Recipe(), np.random.default_rng(0))
    batches.draw()
    levels = weakref.ref(batches.levels)
    del batches
    assert levels() is None
