import numpy as np
import onnxruntime
import pytest
import torch

from benchmarks.paper import PlainArc2
from slickwatch.models.networks import ARCHITECTURES
from slickwatch.models.networks.arc2 import Arc2
from slickwatch.models.training.export import to_onnx


def sample(features):
    return np.random.default_rng(0).uniform(0.01, 0.3, (200, features))


def test_arc2_has_the_papers_parameter_count():
    assert sum(weights.numel() for weights in Arc2(sample(164), 4).parameters()) == 738_506


@pytest.mark.parametrize("bands", [159, 164, 200])
def test_fast_arc2_has_the_outputs_and_gradients_of_plain_3d_convolutions(bands):
    torch.manual_seed(bands)
    fast = Arc2(sample(bands), 4).eval()
    plain = PlainArc2({name: value.numpy() for name, value in fast.state_dict().items()})
    patches = torch.rand(2, 45, 45, bands) * 0.3
    ours, theirs = fast(patches)[:, :, 0, 0], plain((patches - fast.centre) / fast.spread)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    (ours.square().sum() + theirs.square().sum()).backward()
    for mine, other in zip(fast.parameters(), plain.parameters(), strict=True):
        assert other.grad.norm() > 0
        assert (mine.grad - other.grad).norm() < 5e-3 * other.grad.norm()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_exported_graph_is_the_network(name):
    architecture = ARCHITECTURES[name]
    count = 164 if architecture.keeps_bands else 16
    network = architecture.build(sample(count), 5)
    session = onnxruntime.InferenceSession(to_onnx(network, architecture.window, count))
    side = architecture.window.patch if architecture.window.patch > 1 else 32
    given = {"features": torch.rand(3, side, side, count) * 0.3, "scene": torch.rand(3, 1, 1, count)}
    logits = session.run(None, {wanted.name: given[wanted.name].numpy() for wanted in session.get_inputs()})[0]
    np.testing.assert_allclose(logits, network(*given.values()).detach(), atol=1e-4)
