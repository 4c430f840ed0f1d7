"""Start from a trained model, and keep what it knew of the classes that the new captures lack."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...core import SlickwatchError
from ..model_file import Model
from ..networks import output_layer, restored
from ..networks.slicknet import FEW_CLASSES, Slicknet

_REHEARSED_CROPS, _REHEARSED_SIDE = 160, 8


def take_over(network: nn.Module, base: Model, newcomers: np.ndarray, side: int) -> None:
    """The network's classes begin with the base's. `newcomers` are the usual features of each further one."""
    old, count = restored(base), len(base.manifest.classes)
    state = old.state_dict()
    if isinstance(network, Slicknet) and network.own.out_channels != len(state["own.bias"]):
        raise SlickwatchError(f"{base.name} has room for {FEW_CLASSES} classes; for more, train a new model")
    # A new class starts level with the one that it is now taken for, however sure the base is of that.
    pixels = torch.tensor(newcomers, dtype=torch.float32)[:, None, None]
    with torch.no_grad():
        likes = [int(old(p.expand(1, side, side, -1), p[None])[0, :count].mean((1, 2)).argmax()) for p in pixels]
    for name, module in network.named_modules():
        if module is output_layer(network):
            for part in module.state_dict():
                known = state[f"{name}.{part}"]
                state[f"{name}.{part}"] = known[[*range(count), *likes, *range(count, len(known))]]
    network.load_state_dict(state)


def rehearsal(base: Model, absent: Sequence[int], side: int) -> Callable[[nn.Module, Tensor], Tensor] | None:
    """A loss that holds the network to the base's answers on the base's own pixels, where it names an absent class."""
    if not absent:
        return None
    teacher, memory = restored(base), torch.tensor(base.memory, dtype=torch.float32)
    noise = torch.tensor(1 / base.stem.weights if base.stem.keeps_bands else 1.0, dtype=torch.float32)
    crops, side = (2, side) if base.stem.keeps_bands else (_REHEARSED_CROPS, _REHEARSED_SIDE)

    def loss(network: nn.Module, features: Tensor) -> Tensor:
        # Blends reach the thin films and other waters that lie between the few pixels remembered.
        first, second = memory[torch.randint(len(memory), (2, crops, 1, 1))]
        pixels = first.lerp(second, torch.rand(crops, 1, 1, 1) ** 3)
        made = pixels + noise * torch.randn(crops, side, side, memory.shape[1])
        scenes = torch.tensor(base.stem.fill).float().expand_as(pixels)
        with torch.no_grad():
            said = teacher(made, scenes).argmax(1)
        kept = torch.from_numpy(np.isin(said.numpy(), absent)).to(features.device)
        log_odds = network(made.to(features.device), scenes.to(features.device)).log_softmax(1)
        return -(log_odds.gather(1, said.to(features.device)[:, None])[:, 0] * kept).mean()

    return loss
