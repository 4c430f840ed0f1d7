"""Everything about the GPU path that can be shown without one. `.ci/gpu-bindings` fetches the real bindings."""

import ctypes
import inspect
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from slickwatch.calibration.projector import Projection
from slickwatch.core import SlickwatchError, read_cube
from slickwatch.models import Classifier, Flight
from slickwatch.models.decision import Decision
from slickwatch.models.runtimes.context import Context
from slickwatch.models.runtimes.frame_graph import FrameKind, frame_graph, frame_values, reference_values
from tests.fakes import tensorrt as fake
from tests.fakes.native import compiled
from tests.models import scenes
from tests.models.every_network import NETWORKS, briefly_trained

BINDINGS = Path(sys.prefix, "gpu")
REAL = {"FLOAT", "FLOAT16"}
# Types of data that onnx-tensorrt's docs/operators.md lists in its 8.5 edition and still in its 10.15 one.
OPERATORS = {
    **dict.fromkeys(
        [
            "Abs",
            "Add",
            "ArgMax",
            "AveragePool",
            "BatchNormalization",
            "Conv",
            "Div",
            "Equal",
            "Exp",
            "Gather",
            "Gemm",
            "Greater",
            "GreaterOrEqual",
            "Less",
            "LessOrEqual",
            "Log",
            "LogSoftmax",
            "MatMul",
            "Max",
            "MaxPool",
            "Min",
            "Mul",
            "Neg",
            "Pad",
            "ReduceMax",
            "ReduceMean",
            "ReduceMin",
            "ReduceSum",
            "Relu",
            "Resize",
            "Softmax",
            "Sub",
            "Tanh",
            "GlobalAveragePool",
        ],
        REAL,
    ),
    **dict.fromkeys(
        ["Concat", "Expand", "Flatten", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze", "Where"],
        REAL | {"BOOL"},
    ),
    **dict.fromkeys(("And", "Not"), frozenset({"BOOL"})),
    # TensorRT 10 also casts its UINT8 inputs, and the INT64 that ArgMax gives, to floats.
    "Cast": REAL | {"UINT8", "INT64"},
}


@pytest.fixture(scope="module")
def capture(flight):
    """Odd sides, with oil, and with every kind of pixel that must be masked."""
    names = ("cubes/frame_00005.hdr", "white.hdr", "dark.hdr")
    raw, white, dark = (replace(c, data=c.data[60:161, 150:245].copy()) for c in (read_cube(flight / n) for n in names))
    raw.data[3, :9, 80], raw.data[9, :9], white.data[5, :9, 70] = 4095, 0, 0
    raw.data[20:30, :9, ::2] = white.data[20:30, :9, ::2]
    return replace(raw, bad_pixels=np.eye(101, 95, dtype=bool)), white, dark


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize("name", ["demo", "released", *NETWORKS])
def test_the_graph_that_tensorrt_gets_is_within_its_table_and_answers_like_the_cpu(capture, name, half):
    raw, white, dark = capture
    stored = {"demo": "demo", "released": Path(__file__).parents[1] / "stored/2/model.slick"}
    with Classifier(stored.get(name) or briefly_trained(name), white=white, dark=dark) as cpu:
        model, projector = cpu.model, cpu.projector_for(raw)
        context = Context.of_cube(raw, projector, model.manifest.window)
        expected = cpu.runtime.run(projector, raw, context)
    graph = frame_graph(model, FrameKind.of(raw), half)
    inferred = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(graph), True, True, True).graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*inferred.value_info, *inferred.input, *inferred.output)}
    types |= {tensor.name: tensor.data_type for tensor in inferred.initializer}
    for node in inferred.node:
        assert onnx.TensorProto.DataType.Name(types[node.input[0]]) in OPERATORS[node.op_type], node
    assert (onnx.TensorProto.FLOAT16 in types.values()) == half
    inputs = frame_values(model, raw, context) | reference_values(model, projector, FrameKind.of(raw))
    logits, *measured = onnxruntime.InferenceSession(graph).run(None, inputs)
    labels, confidence, *_ = Decision(model.manifest, model.stem)(logits, Projection(np.zeros(0), *measured))
    assert len(np.unique(expected.labels)) >= 3
    assert np.array_equal(labels[:10] == 0, expected.labels[:10] == 0)
    assert ((labels == expected.labels) & (abs(confidence - expected.confidence) < 0.02)).mean() > (
        0.98 if half else 0.999
    )


def undefined_in(binary, prefixes):
    listing = subprocess.run(["nm", "-D", "-u", binary], capture_output=True, text=True, check=True).stdout
    return re.findall(rf"U ((?:{prefixes})\w+)", listing)


@pytest.mark.parametrize("version", ["10.3.0", "11.4.0.106"])
def test_our_stand_in_has_only_names_and_arguments_that_the_real_bindings_have(tmp_path, version):
    if not (folder := BINDINGS / f"tensorrt-{version}").is_dir():
        pytest.skip("run .ci/gpu-bindings")
    symbols = undefined_in(next(folder.glob("tensorrt_bindings/*.so")), "create|get[A-Z]|initLib")
    for library in ("nvinfer", "nvonnxparser", "nvinfer_plugin"):
        compiled(tmp_path, f"lib{library}.so.{version[:2]}", "".join(f"void *{s}() {{ return 0; }}" for s in symbols))
    classes = {name: kind for name, kind in vars(fake).items() if getattr(kind, "__module__", "") == fake.__name__}
    members = {
        f"{name}.{member}": value
        for name, kind in classes.items()
        for member, value in (getattr(kind, "__members__", None) or vars(kind)).items()
        if member[0] != "_" or (member == "__init__" and name[0] != "I")
    }
    script = "import json, sys, operator, tensorrt_bindings as t\n"
    script += "print(json.dumps({n: operator.attrgetter(n)(t).__doc__ for n in sys.argv[1:]}))"
    environment = os.environ | {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script, *members], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(members) > 20
    for name, docstring in json.loads(done.stdout).items():
        if inspect.isfunction(members[name]):
            count = len(inspect.signature(members[name]).parameters)
            forms = [re.split(r", (?=\w+: )", form) for form in re.findall(r"\((self.*?)\) -> ", docstring)]
            assert any(sum(" = " not in part for part in form) <= count <= len(form) for form in forms), docstring


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """The real PyCUDA over a stand-in for NVIDIA's driver."""
    if not (BINDINGS / "pycuda").is_dir():
        pytest.skip("run .ci/gpu-bindings on a machine with the CUDA toolkit's headers")
    source = Path(fake.__file__).with_name("libcuda.c").read_text()
    wanted = undefined_in(next(BINDINGS.glob("pycuda/pycuda/_driver*.so")), "cu")
    source += "".join(f"int {name}() {{ return 801; }}\n" for name in wanted if f" {name}(" not in source)
    library = ctypes.CDLL(compiled(tmp_path_factory.mktemp("cuda"), "libcuda.so.1", source), ctypes.RTLD_GLOBAL)
    sys.path.append(str(BINDINGS / "pycuda"))
    return library


@pytest.fixture
def on_gpu(driver, capture, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorrt", fake)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fake.built.clear(), fake.faults.clear()
    return lambda: Classifier("demo", white=capture[1], dark=capture[2], backend="tensorrt")


def test_buffers_are_allocated_once_any_thread_may_call_and_new_references_need_no_engine(driver, on_gpu, capture):
    raw, white, dark = capture
    with on_gpu() as gpu, Classifier("demo", white=replace(white, data=white.data // 2), dark=dark) as cpu:
        before, allocations = gpu.classify(raw), driver.allocations_made()
        gpu.radiometry = cpu.radiometry
        after = ThreadPoolExecutor().submit(gpu.classify, raw).result()
        assert (after.labels == cpu.classify(raw).labels).mean() > 0.98
    assert not np.array_equal(before.confidence, after.confidence)
    assert (driver.allocations_made(), len(fake.built)) == (allocations, 1)


def test_tensorrt_takes_a_narrow_camera_and_a_flights_background(driver, on_gpu):
    frames = [
        scenes.in_bands(
            scenes.frame(scenes.slick_between(n, 1, 99), site="Newport", light=0.9**n, seed=n),
            np.linspace(450, 830, 30),
        )
        for n in range(0, 9)
    ]
    with Classifier("demo", backend="tensorrt-fp32") as gpu, Classifier("demo") as cpu:
        ours, expected = ([*map(Flight(classifier).classify, frames)][-1] for classifier in (gpu, cpu))
    assert expected.is_oil.mean() > 0.25
    assert np.abs(ours.oil_probability - expected.oil_probability).max() < 1e-3
    assert ours.colour == pytest.approx(expected.colour, abs=1e-5)
    assert len(fake.built) == 1


def test_an_engine_is_cached_and_rebuilt_when_damaged_refused_or_stale(on_gpu, capture, tmp_path, monkeypatch):
    def builds():
        with on_gpu() as gpu:
            gpu.classify(capture[0])
        return len(fake.built)

    assert [builds(), builds()] == [1, 1]
    (engine,) = tmp_path.rglob("*.engine")
    engine.write_bytes(engine.read_bytes()[:-9])
    assert builds() == 2
    fake.faults.add("load")
    assert builds() == 3
    monkeypatch.setattr(fake, "__version__", "11.4.0")
    assert builds() == 4


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("parse", "unsupported node"), ("build", "could not build"), ("run", "could not run"), ("wrong", "known-answer")],
)
def test_a_failing_backend_is_an_error_and_nothing_is_cached(on_gpu, capture, tmp_path, fault, cause):
    fake.faults.add(fault)
    with pytest.raises(SlickwatchError, match=cause), on_gpu() as gpu:
        gpu.classify(capture[0])
    assert not list(tmp_path.rglob("*.engine"))


def test_a_missing_backend_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(SlickwatchError, match="tensorrt backend cannot start"):
        Classifier("demo", backend="tensorrt")


def test_the_torch_backend_answers_like_the_cpu_on_cuda_where_present(capture):
    raw, white, dark = capture
    with (
        Classifier("demo", white=white, dark=dark) as cpu,
        Classifier("demo", white=white, dark=dark, backend="torch") as other,
    ):
        assert (other.classify(raw).labels == cpu.classify(raw).labels).mean() > 0.999
    assert other.runtime.name == f"torch on {'cuda' if torch.cuda.is_available() else 'cpu'}"
