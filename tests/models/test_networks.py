import numpy as np
import onnxruntime
import pytest
import torch

from benchmarks.paper import PlainArc
from slickwatch.models.manifest import Features
from slickwatch.models.networks import ARCHITECTURES, architecture_named, minerals
from slickwatch.models.networks.arc import CONFIGURATIONS, Arc, Configuration
from slickwatch.models.training.export import to_onnx

DENSE = [name for name, architecture in ARCHITECTURES.items() if architecture.window.unpadded]


def sample(features):
    return np.random.default_rng(0).uniform(0.01, 0.3, (200, features))


def counts(network):
    """With and without batch norm's running statistics."""
    stored = sum(value.numel() for name, value in network.state_dict().items() if "num_batches" not in name)
    return stored, sum(weights.numel() for weights in network.parameters())


def test_the_parameter_counts_are_the_papers():
    assert counts(Arc(Configuration(2), sample(164), 4))[1] == 738_506
    assert counts(minerals.clay3d2d(30, 3)) == (301_947, 298_603)
    assert counts(minerals.skarn3d(19, 6)) == (26_490, 26_398)
    assert len({configuration.name for configuration in CONFIGURATIONS}) == 54


@pytest.mark.parametrize(("n", "nk", "more_bands"), [(1, 1, 0), (2, 1, 5), (3, 1, 41), (3, 2, 5), (2, 3, 6)])
@pytest.mark.parametrize("arc", [1, 2])
def test_each_fast_form_has_the_outputs_and_gradients_of_plain_3d_convolutions(arc, n, nk, more_bands):
    bands = Configuration(arc).min_bands + (more_bands if arc == 2 else more_bands % 3)
    torch.manual_seed(bands)
    fast = Arc(Configuration(arc, n, nk), sample(bands), 4).eval()
    plain = PlainArc({name: value.numpy() for name, value in fast.state_dict().items()})
    patches = torch.rand(1, 45, 45, bands) * 0.3
    ours, theirs = fast(patches)[:, :, 0, 0], plain((patches - fast.centre) / fast.spread)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    (ours.square().sum() + theirs.square().sum()).backward()
    for mine, other in zip(fast.parameters(), plain.parameters(), strict=True):
        assert other.grad.norm() > 0
        assert (mine.grad.view_as(other) - other.grad).norm() < 1e-2 * other.grad.norm()


@pytest.mark.parametrize("name", DENSE)
def test_one_pass_over_an_image_is_each_patch_alone(name):
    architecture, patch = ARCHITECTURES[name], 2 * ARCHITECTURES[name].window.halo + 1
    network, image = architecture.layers(sample(19), 3), torch.randn(2, patch + 3, patch + 2, 19)
    assert network(image).shape == (2, 3, 4, 3)
    whole = network.eval()(image)
    for row, column in ((0, 0), (3, 1)):
        alone = network(image[:, row : row + patch, column : column + patch])
        torch.testing.assert_close(alone[:, :, 0, 0], whole[:, :, row, column])


@pytest.mark.parametrize("name", [*ARCHITECTURES, "arc2-n3-nk3-do2"])
def test_the_exported_graph_is_the_network(name):
    architecture = architecture_named(name)
    count = 164 if architecture.window.patch > 1 else 16
    features = Features(True, (1, 3), ("b5/b6", "1-b2*b1")) if name in DENSE else None
    network = architecture.build(sample(count), 5, features, np.arange(count))
    session = onnxruntime.InferenceSession(to_onnx(network, architecture.window, count))
    side = architecture.window.patch if architecture.window.patch > 1 else 32
    given = {"features": 0.01 + torch.rand(2, side, side, count) * 0.3, "scene": torch.rand(2, 1, 1, count)}
    logits = session.run(None, {wanted.name: given[wanted.name].numpy() for wanted in session.get_inputs()})[0]
    np.testing.assert_allclose(logits, network(*given.values()).detach(), atol=1e-4)
