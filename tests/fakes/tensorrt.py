"""As much of TensorRT as we call, with ONNX Runtime as the engine. `test_tensorrt.py` holds it to the real bindings."""

import ctypes
from enum import IntEnum

import numpy as np
import onnx
import onnxruntime

__version__ = "10.3.0"
built = []
faults = set()
"""Of `parse`, `build`, `load`, `run` and `wrong`."""

NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 1})
MemoryPoolType = IntEnum("MemoryPoolType", {"WORKSPACE": 0})
BuilderFlag = IntEnum("BuilderFlag", {"TF32": 7})


class Logger:
    WARNING = 2

    def __init__(self, min_severity):
        pass


class INetworkDefinition:
    pass


class IBuilderConfig:
    def set_memory_pool_limit(self, pool, pool_size):
        pass

    def clear_flag(self, flag):
        pass


class Builder:
    def __init__(self, logger):
        assert ctypes.CDLL("libcuda.so.1").has_context()

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        built.append(network._graph)
        return None if "build" in faults else memoryview(network._graph)


class OnnxParser:
    num_errors = 1

    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network._graph = model
        return "parse" not in faults

    def get_error(self, index):
        return "an unsupported node"


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, serialized_engine):
        if "load" in faults:
            faults.remove("load")
            return None
        return ICudaEngine(serialized_engine)


class ICudaEngine:
    def __init__(self, plan):
        graph, self._session = onnx.load_model_from_string(plan).graph, onnxruntime.InferenceSession(plan)
        self._tensors = {value.name: value.type.tensor_type for value in (*graph.input, *graph.output)}

    @property
    def num_io_tensors(self):
        return len(self._tensors)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_shape(self, name):
        return [side.dim_value for side in self._tensors[name].shape.dim]

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._arrays = engine, {}

    def set_tensor_address(self, name, memory):
        shape, kind = self._engine.get_tensor_shape(name), self._engine._tensors[name].elem_type
        element = np.ctypeslib.as_ctypes_type(onnx.helper.tensor_dtype_to_np_dtype(kind))
        self._arrays[name] = np.ctypeslib.as_array(ctypes.cast(memory, ctypes.POINTER(element)), shape)
        return memory % 256 == 0

    def execute_async_v3(self, stream_handle):
        assert stream_handle
        assert ctypes.CDLL("libcuda.so.1").has_context()
        session = self._engine._session
        answers = session.run(None, {value.name: self._arrays[value.name] for value in session.get_inputs()})
        for value, answer in zip(session.get_outputs(), answers):
            self._arrays[value.name][:] = 0 if "wrong" in faults else answer
        return "run" not in faults
