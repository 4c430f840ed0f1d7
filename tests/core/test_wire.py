import zlib

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from slickwatch.core import ClassMap, SlickwatchError
from slickwatch.core.link import checked_address
from slickwatch.core.map_coding import (
    COARSE_NAMES,
    Layers,
    layers_of,
    meanings_of,
    pack_coarse,
    pack_layers,
    unpack_coarse,
    unpack_layers,
)
from slickwatch.core.messages import DOWN, BadMessage, Down, Result, Summary, decode, encode
from slickwatch.core.pose import Pose

POSE = Pose(51.3, 4.3, 60.1, 1.1, 2.2, 3.3)
SUMMARY = Summary(
    2**30, 1e4, 1.8e9, POSE, 410, 410, (2**12,) * 66, 2**17, 0.004, bytes(256), 0.5, "a" * 12, 2**20, (1.25, -3.5)
)
NAMES = ("unseen", "water", "oil", "unknown")
LARGEST = Result(0, SUMMARY, 1e4)
label_images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=90), elements=st.integers(0, 3))


def test_the_largest_summary_fits_750_bytes_and_comes_back():
    assert len(encode(LARGEST)) <= 750
    assert decode(DOWN, encode(LARGEST)) == LARGEST


@given(st.integers(0, 500), st.binary(max_size=6), st.integers(0, 6))
def test_damage_gives_a_message_or_a_refusal(at, inserted, cut):
    wire = encode(LARGEST)
    try:
        assert isinstance(decode(DOWN, wire[:at] + inserted + wire[at + cut :]), Down)
    except BadMessage as error:
        assert "malformed" in str(error) or "version" in str(error)


def test_another_version_is_named():
    with pytest.raises(BadMessage, match="version 9"):
        decode(DOWN, b"\x09" + encode(LARGEST)[1:])


@given(label_images)
def test_layers_come_back_whole_and_so_does_a_map_of_version_1(labels):
    probability = np.choose(labels, [np.nan, 0.01, 0.8, 0.3]).astype(np.float32)
    layers = layers_of(ClassMap(labels, NAMES, ("oil",), probability, None, probability, labels))
    back = unpack_layers(pack_layers(layers), *labels.shape, 4)
    assert np.array_equal(
        [back.labels, back.oil_probability, back.thickness], [labels, np.choose(labels, [0, 0, 3, 1]), labels]
    )
    assert np.array_equal(unpack_layers(zlib.compress(labels.tobytes()), *labels.shape, 4).labels, labels)


@pytest.mark.parametrize(
    "layer", [zlib.compress(bytes(10**7)), zlib.compress(bytes(99)), zlib.compress(b"\x09" * 100), b"?"]
)
def test_a_map_must_be_what_its_summary_says(layer):
    good = zlib.compress(bytes(100))
    for packed in (layer, *map(msgspec.msgpack.encode, ({"labels": layer}, {"labels": good, "thickness": layer}))):
        with pytest.raises(BadMessage):
            unpack_layers(packed, 10, 10, 4)


@given(label_images)
def test_the_coarse_map_loses_no_oil_and_invents_no_clean_water(labels):
    coarse = unpack_coarse(pack_coarse(Layers(labels), meanings_of(NAMES, ("oil",))))
    shown = {COARSE_NAMES[state] for state in coarse.ravel()}
    assert ("oil" in shown) == (labels == 2).any()
    assert "no oil" not in shown or (labels == 1).any()


@pytest.mark.parametrize("address", ["tcp://0.0.0.0:5555", "tcp://*:5555", "127.0.0.1:5555", "tcp://127.0.0.1:70000"])
def test_the_link_stays_on_this_machine(address):
    with pytest.raises(SlickwatchError, match=r"beyond this machine|not an address"):
        checked_address(address)
