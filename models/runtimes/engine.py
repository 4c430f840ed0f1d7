"""Every call that we make to TensorRT 10.3 to 11 and to PyCUDA. All of it runs on the thread that owns the context."""

import hashlib
import importlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import BackendError
from .frame_graph import Tensors

MIN_VERSION = (10, 3)
WORKSPACE_BYTES = 2 * 2**30
_BOARD_FILES = (Path("/etc/nv_tegra_release"), Path("/sys/firmware/devicetree/base/model"))


class Gpu:
    def __init__(self) -> None:
        # Neither can be installed everywhere, so neither is a dependency that a type checker could follow.
        self.trt: Any = importlib.import_module("tensorrt")
        self.cuda: Any = importlib.import_module("pycuda.driver")
        if tuple(map(int, self.trt.__version__.split(".")[:2])) < MIN_VERSION:
            raise BackendError(f"TensorRT {self.trt.__version__} is too old; JetPack 6.1 brings 10.3")
        self.cuda.init()
        self._device = self.cuda.Device(0)
        self._context = self._device.retain_primary_context()
        self._context.push()
        self.logger = self.trt.Logger(self.trt.Logger.WARNING)
        self.name = f"TensorRT {self.trt.__version__} on {self._device.name()}"

    def engine_key(self, graph: bytes) -> str:
        """Changes whenever an engine built before might no longer be right."""
        board = [path.read_bytes() for path in _BOARD_FILES if path.exists()]
        cores = self._device.get_attribute(self.cuda.device_attribute.MULTIPROCESSOR_COUNT)
        facts = (
            self.name,
            self._device.compute_capability(),
            cores,
            self.cuda.get_driver_version(),
            board,
            WORKSPACE_BYTES,
        )
        return hashlib.sha256(repr(facts).encode() + graph).hexdigest()

    def build(self, graph: bytes) -> bytes:
        trt = self.trt
        builder = trt.Builder(self.logger)
        # The graph states each tensor's precision, which is the only way that every version shares.
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self.logger)
        if not parser.parse(graph):
            errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
            raise BackendError(f"TensorRT does not accept the network: {errors}")
        config = builder.create_builder_config()
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
        # TF32 would round the calibration's products to ten bits.
        config.clear_flag(trt.BuilderFlag.TF32)
        if (plan := builder.build_serialized_network(network, config)) is None:
            raise BackendError("TensorRT could not build an engine; its log says why")
        return bytes(plan)

    def close(self) -> None:
        self._context.pop()
        self._context.detach()


class Engine:
    """A loaded plan with its buffers, which are allocated once."""

    def __init__(self, gpu: Gpu, plan: bytes, inputs: Tensors, resident: Tensors, outputs: Tensors) -> None:
        self._cuda = cuda = gpu.cuda
        self._runtime = gpu.trt.Runtime(gpu.logger)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = self._engine and self._engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT could not load the engine; its log says why")
        tensors = inputs | resident | outputs
        names = map(self._engine.get_tensor_name, range(self._engine.num_io_tensors))
        if {name: tuple(self._engine.get_tensor_shape(name)) for name in names} != {
            n: t[1] for n, t in tensors.items()
        }:
            raise BackendError("the engine's inputs and outputs are not those of its graph")
        self._stream = cuda.Stream()
        self._outputs = tuple(outputs)
        self._pinned = {
            name: cuda.pagelocked_empty(shape, dtype) for name, (dtype, shape) in (inputs | outputs).items()
        }
        self._device = {
            name: cuda.mem_alloc(math.prod(shape) * np.dtype(dtype).itemsize)
            for name, (dtype, shape) in tensors.items()
        }
        for name, memory in self._device.items():
            if not self._context.set_tensor_address(name, int(memory)):
                raise BackendError(f"TensorRT refused the buffer for {name}")

    def keep(self, values: dict[str, np.ndarray]) -> None:
        """Set the inputs that stay on the device."""
        for name, value in values.items():
            self._cuda.memcpy_htod(self._device[name], value)
        # A copy from ordinary memory may return before it has landed.
        self._cuda.Context.synchronize()

    def run(self, values: dict[str, np.ndarray]) -> list[np.ndarray]:
        for name, value in values.items():
            np.copyto(self._pinned[name], value)
            self._cuda.memcpy_htod_async(self._device[name], self._pinned[name], self._stream)
        started = self._context.execute_async_v3(self._stream.handle)
        for name in self._outputs:
            self._cuda.memcpy_dtoh_async(self._pinned[name], self._device[name], self._stream)
        self._stream.synchronize()
        if not started:
            raise BackendError("TensorRT could not run the engine; its log says why")
        return [np.array(self._pinned[name]) for name in self._outputs]
