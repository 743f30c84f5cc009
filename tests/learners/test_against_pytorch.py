"""The gradients are written by hand, because PyTorch cannot ship in the app. Install torch to check them."""

import numpy as np
import pytest

from ueba.detectors.learners import autoencoder, evidential, gru
from ueba.detectors.learners.adam import Adam
from ueba.detectors.learners.recurrent import initial_layer
from ueba.detectors.runtime import Graph

torch = pytest.importorskip("torch")
functional = torch.nn.functional


@pytest.fixture
def random():
    return np.random.default_rng(0)


def tensors(arrays):
    return [torch.tensor(array, requires_grad=True) for array in arrays]


def assert_close(ours, theirs):
    assert len(ours) == len(theirs)
    for our, their in zip(ours, theirs):
        np.testing.assert_allclose(our, their.detach().numpy(), rtol=1e-6, atol=1e-9)


def torch_layer(layer):
    module = torch.nn.GRU(len(layer[0]), gru.WIDTH, dtype=torch.float64)
    for parameter, array in zip(module.parameters(), layer):
        parameter.data = torch.tensor(array.T, dtype=torch.float64)
    return module


def test_autoencoder_gradients(random):
    widths = [5, 64, 32, 16, 8, 16, 32, 64, 5]
    parameters = [random.normal(0, 0.3, shape) for a, b in zip(widths, widths[1:]) for shape in ((a, b), b)]
    x, theirs = random.random((9, 5)), tensors(parameters)
    outputs = [torch.tensor(x)]
    for layer, activation in enumerate([torch.tanh, *[functional.elu] * 5, torch.tanh, torch.clone]):
        outputs.append(activation(outputs[-1] @ theirs[2 * layer] + theirs[2 * layer + 1]))
    loss = ((outputs[-1] - outputs[0]) ** 2).sum(1).mean() + 0.01 * outputs[4].abs().sum(1).mean()
    assert_close(autoencoder.gradients(parameters, x, 0.01), torch.autograd.grad(loss, theirs))


def test_gru_gradients(random):
    layers = initial_layer(random, 4, gru.WIDTH), initial_layer(random, gru.WIDTH, gru.WIDTH)
    predictor = [random.normal(size=(gru.WIDTH, 4)), random.normal(size=4)]
    x, real = random.normal(size=(8, 3, 4)), np.arange(8)[:, None] < [8, 5, 1]
    kept = (random.random((7, 3, gru.WIDTH)) > 0.3) / 0.7

    (lower, upper), (weights, bias) = map(torch_layer, layers), tensors(predictor)
    z = upper(lower(torch.tensor(x[:-1]))[0] * torch.tensor(kept))[0]
    losses = functional.huber_loss(z @ weights + bias, torch.tensor(x[1:]), reduction="none").sum(2)
    theirs = torch.autograd.grad(losses[real[1:]].mean(), [*lower.parameters(), *upper.parameters(), weights, bias])
    ours = gru.gradients([*layers[0], *layers[1], *predictor], x, real, kept)
    assert_close([*(gradient.T for gradient in ours[:8]), *ours[8:]], theirs)


def test_evidential_gradients(random):
    parameters, inputs = [random.normal(size=(6, 5)), random.normal(size=5)], random.normal(size=(30, 6))
    targets = random.integers(evidential.NO_CLUSTER, 5, 30)
    weights, bias = tensors(parameters)
    alpha = 1 + functional.softplus(torch.tensor(inputs) @ weights + bias)
    right = torch.tensor(targets[:, None] == np.arange(5))
    misplaced, flat = map(torch.distributions.Dirichlet, (torch.where(right, 1, alpha), torch.ones_like(alpha)))
    cross_entropy = -(right * (alpha / alpha.sum(1, keepdim=True)).log()).sum(1)
    loss = (cross_entropy + evidential.KL_WEIGHT * torch.distributions.kl_divergence(misplaced, flat)).mean()
    assert_close(evidential.gradients(*parameters, inputs, targets), torch.autograd.grad(loss, [weights, bias]))


def test_adam(random):
    start = random.normal(size=(4, 3))
    ours, (parameter,) = Adam([start], 0.01), tensors([start])
    theirs = torch.optim.Adam([parameter], 0.01)
    for gradient in random.normal(size=(50, 4, 3)):
        ours.update([gradient.copy()])
        parameter.grad = torch.tensor(gradient)
        theirs.step()
    np.testing.assert_allclose(ours.parameters[0], parameter.detach().numpy(), atol=1e-5)


def test_the_exported_gru(random):
    x, lengths = random.normal(size=(300, 4)).astype(np.float32), np.array([100, 200])
    encoder = gru.train_encoder(x, lengths, 0, 16, 32, 0.01, 200, 20)
    graph = Graph(gru.export_sequence(encoder, gru.train_head(encoder, x, lengths, 0)), "sequence")
    lower, upper = torch_layer(encoder.parameters[:4]), torch_layer(encoder.parameters[4:8])
    theirs = upper(lower(torch.tensor(encoder.standardise(x[:100])).double())[0])[0].detach().numpy()
    state = np.zeros((1, gru.STATE_SIZE), np.float32)
    for row, z in zip(x, theirs):
        state = graph(x=row[None], state=state)[0]
        np.testing.assert_allclose(state[0, gru.WIDTH : 2 * gru.WIDTH], z, rtol=0, atol=1e-5)
