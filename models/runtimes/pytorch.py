"""The network in PyTorch, on CUDA where there is a GPU. Calibration stays on the CPU."""

import numpy as np
import torch

from ...core.errors import BackendError
from ..model_file import Model
from ..networks import restored
from .tiled import TiledRuntime


def torch_runtime(model: Model) -> TiledRuntime:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    module = restored(model).to(device)
    # TF32 keeps ten bits of each product, too few for a thin film's contrast.
    torch.backends.cudnn.allow_tf32 = False

    def network(*inputs: np.ndarray) -> np.ndarray:
        try:
            with torch.inference_mode():
                return module(*(torch.from_numpy(x).to(device) for x in inputs)).contiguous().cpu().numpy()
        except RuntimeError as error:
            raise BackendError(f"PyTorch failed on {device}: {error}") from None

    return TiledRuntime(f"torch on {device}", model, network)
