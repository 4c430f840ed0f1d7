"""The training loop: it stops early, can be resumed, and ends by calibrating the network's confidence."""

import copy
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR
from torch.optim.optimizer import Optimizer

from ...core import SlickwatchError
from ...core.outputs import written_whole
from ..manifest import Epoch
from ..networks import output_layer
from ..networks.contrast import ContrastNet
from ..networks.gated import Gate
from .targets import NOTHING, Targets

Progress = Callable[[range], Iterable[int]]
Batch = tuple[np.ndarray, np.ndarray, np.ndarray] | tuple[Tensor, Tensor, Tensor]
"""Features, scenes and targets."""
_NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d
_ADAM_DECAY = 1e-7
_TEMPERATURES = np.geomspace(0.5, 4, 37)


@dataclass(frozen=True)
class Plan:
    epochs: int
    steps_an_epoch: int
    learning_rate: float
    weight_decay: float
    patience: int
    penalties: tuple[float, float] | None = None
    """As in `Architecture`."""
    checkpoint: Path | None = None
    identity: str = ""
    """Of the data and the recipe. A checkpoint of any other is refused."""


def training_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def fit(
    network: nn.Module, plan: Plan, draw: Callable[[float], Batch],
    validation: Sequence[Batch], targets: Targets, rng: np.random.Generator, progress: Progress,
    extra_loss: Callable[[nn.Module, Tensor], Tensor] | None = None,
) -> list[Epoch]:  # fmt: skip
    """`draw` is told the share of the steps done. The network ends on the CPU, as at its best epoch."""
    device = training_device()
    network.to(device)
    an_epoch = plan.steps_an_epoch
    steps = plan.epochs * an_epoch
    optimiser, schedule = _optimiser(network, plan, steps)
    parts = {"network": network, "optimiser": optimiser, "schedule": schedule}
    history, best = _resume(plan, parts, rng)
    dropouts = {layer: layer.p for layer in network.modules() if isinstance(layer, nn.Dropout) and not plan.penalties}
    momenta = {layer: layer.momentum or 0 for layer in network.modules() if isinstance(layer, _NORMS)}
    losses = []
    for step in progress(range(len(history) * an_epoch, steps)):
        network.train()
        # Heavy dropout from the start keeps Arc2 from ever telling light oils apart, so it comes in late.
        for layer, share in dropouts.items():
            layer.p = share * min(1, max(0, 3 * step / steps - 1.5))
        # At the papers' momentum, the statistics would lag the weights by several epochs at first.
        for layer, momentum in momenta.items():
            layer.momentum = max(momentum, 10 / (step + 10))
        features, scenes, wanted = (torch.as_tensor(part, device=device) for part in draw(step / steps))
        optimiser.zero_grad()
        loss = targets.loss(network(features, scenes), wanted)
        (loss + _penalty(network, plan) + (extra_loss(network, features) if extra_loss else 0)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.detach())
        if (step + 1) % an_epoch:
            continue
        history.append(Epoch(round(float(torch.stack(losses).mean()), 5), *_validate(network, validation, targets)[:2]))
        losses = []
        # Of epochs that are about as good, the later has had the lower learning rate.
        scores = [epoch.validation_loss or 0 for epoch in history]
        best_epoch = max(n for n, score in enumerate(scores) if score <= 1.05 * min(scores) + 1e-3)
        best = copy.deepcopy(network.state_dict()) if best_epoch == len(history) - 1 else best
        if len(history) - 1 - best_epoch >= plan.patience:
            break
        _save(plan, parts, rng, history, best)
    network.load_state_dict(best)
    # A contrast model never sees the same synthetic scene twice, so its loss has already calibrated it.
    if not isinstance(network, ContrastNet):
        temperature = _validate(network, validation, targets)[2]
        with torch.no_grad():
            for weights in output_layer(network).parameters():
                weights /= temperature
    network.cpu().eval()
    return history


def _optimiser(network: nn.Module, plan: Plan, steps: int) -> tuple[Optimizer, LRScheduler]:
    parameters, rate = [weights for weights in network.parameters() if weights.requires_grad], plan.learning_rate
    if plan.penalties:
        optimiser = torch.optim.Adam(parameters, rate)
        return optimiser, LambdaLR(optimiser, lambda step: 1 / (1 + _ADAM_DECAY * step))
    # SOAP reaches Adam's loss in a quarter of the steps on networks this small.
    optimiser = SOAP(parameters, betas=(0.95, 0.99), weight_decay=plan.weight_decay, max_precondition_dim=256)
    return optimiser, OneCycleLR(optimiser, rate, steps, pct_start=0.05, cycle_momentum=False)


def _penalty(network: nn.Module, plan: Plan) -> Tensor | float:
    """The papers do not say where. Ours: L2 on the first dense layer's weights, and L1 on its bias."""
    if not plan.penalties:
        return 0.0
    (l1, l2), dense = plan.penalties, next(m for m in network.modules() if isinstance(m, nn.Linear))
    return l1 * dense.bias.abs().sum() + l2 * dense.weight.square().sum()


def _validate(
    network: nn.Module, batches: Sequence[Batch], targets: Targets
) -> tuple[float | None, float | None, float]:
    """The cross-entropy at the temperature that makes it least, the accuracy, and that temperature."""
    network.eval()
    logits, wanted = [], []
    with torch.no_grad():
        for *inputs, labels in (map(torch.as_tensor, batch) for batch in batches):
            answer = network(*(part.to(training_device()) for part in inputs))
            logits.append(answer.cpu().permute(0, 2, 3, 1)[labels != NOTHING][:, : len(targets.classes)])
            wanted.append(labels[labels != NOTHING])
    if not sum(map(len, wanted)):
        return None, None, 1.0
    step = max(1, sum(map(len, wanted)) // 40_000)
    found, truth = torch.cat(logits)[::step], torch.cat(wanted)[::step]
    losses = [float(functional.cross_entropy(found / float(temperature), truth)) for temperature in _TEMPERATURES]
    accuracy = float((found.argmax(1) == truth).float().mean())
    # With no error to learn from, sharpening would only overstate.
    temperature = max(float(_TEMPERATURES[np.argmin(losses)]), 1.0 if accuracy > 0.999 else 0)
    return round(min(losses), 5), round(accuracy, 5), temperature


def _save(plan: Plan, parts: dict, rng: np.random.Generator, history: list[Epoch], best: dict) -> None:
    if plan.checkpoint:
        state = {name: part.state_dict() for name, part in parts.items()}
        state |= {
            "identity": plan.identity,
            "best": best,
            "numpy": rng.bit_generator.state,
            "torch": torch.get_rng_state(),
        }
        state["history"] = [(epoch.loss, epoch.validation_loss, epoch.validation_accuracy) for epoch in history]
        with written_whole(plan.checkpoint) as partial, partial.open("wb") as stream:
            torch.save(state, stream)


def _resume(plan: Plan, parts: dict, rng: np.random.Generator) -> tuple[list[Epoch], dict]:
    if not (plan.checkpoint and plan.checkpoint.exists()):
        return [], {}
    try:
        state = torch.load(plan.checkpoint, "cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError):
        raise SlickwatchError(f"{plan.checkpoint} is damaged; remove it to start again") from None
    if state.get("identity") != plan.identity:
        raise SlickwatchError(f"{plan.checkpoint} is of other data or options; remove it to start again")
    for name, part in parts.items():
        part.load_state_dict(state[name])
    rng.bit_generator.state = state["numpy"]
    torch.set_rng_state(state["torch"])
    return [Epoch(*epoch) for epoch in state["history"]], state["best"]


def fit_gate(gate: Gate, familiar: np.ndarray, strange: np.ndarray) -> None:
    """On single spectra. Calling the familiar strange costs more, since that throws a result away."""
    known, unknown = (torch.tensor(spectra, dtype=torch.float32)[:, :, None, None] for spectra in (familiar, strange))
    optimiser = torch.optim.Adam(gate.parameters(), 3e-3)
    for _ in range(600):
        optimiser.zero_grad()
        loss = 10 * functional.softplus(gate(known[torch.randint(len(known), (256,))])).mean()
        if len(unknown):
            loss = loss + functional.softplus(-gate(unknown[torch.randint(len(unknown), (256,))])).mean()
        loss.backward()
        optimiser.step()
