"""Pictures from real Unity players, as ML-Agents' own demonstration files recorded them."""

import importlib
import io

import numpy as np
import pytest
from google.protobuf.internal.decoder import _DecodeVarint32
from PIL import Image

import felice
from felice.bridge.unity import adapter
from felice.bridge.unity.behaviour import CHANNEL_FIRST, decode_image


def message_class(stem, name):
    return getattr(importlib.import_module(f"{adapter.PACKAGE}.{stem}_pb2"), name)


def recorded(shared, name):
    """Return the observations of each step."""
    data = (shared / "data/unity" / name).read_bytes()

    def read(stem, kind, position):
        size, start = _DecodeVarint32(data, position)
        return message_class(stem, kind).FromString(data[start : start + size]), start + size

    meta, _ = read("demonstration_meta", "DemonstrationMetaProto", 0)
    _, position = read("brain_parameters", "BrainParametersProto", 33)
    steps = []
    for _ in range(meta.number_steps):
        pair, position = read("agent_info_action_pair", "AgentInfoActionPairProto", position)
        steps.append(pair.agent_info.observations)
    return steps


def cameras(shared, name):
    return [sensor for step in recorded(shared, name) for sensor in step if len(sensor.shape) == 3]


@pytest.mark.parametrize(
    ("name", "count", "declared"),
    [("testhybridvis.demo", 25, [3, 84, 84]), ("testdcvis.demo", 38, [84, 84, 3])],
)
def test_png_recordings_decode_upright_in_both_layouts(shared, name, count, declared):
    sensors = cameras(shared, name)

    assert [sensor.shape for sensor in sensors] == [declared] * count
    for sensor in sensors:
        assert np.array_equal(
            decode_image(sensor), Image.open(io.BytesIO(sensor.compressed_data)).convert("RGB")
        )


def test_an_uncompressed_recording_decodes_as_stock_mlagents_reads_it(shared):
    from mlagents_envs.rpc_utils import _observation_to_np_array

    sensors = cameras(shared, "ExpertGridWorld.demo")

    assert len(sensors) == 53
    for sensor in sensors:
        assert decode_image(sensor).shape == (64, 84, 3)
        assert np.allclose(decode_image(sensor) / 255, _observation_to_np_array(sensor), atol=1e-3)


def test_a_recording_with_no_camera_gives_its_vectors(shared):
    vectors = np.array([step[0].float_data.data for step in recorded(shared, "ExpertBasic.demo")])

    assert vectors.shape == (73, 20)
    assert (vectors.sum(axis=1) == 1).all()


def test_uncompressed_channel_first_is_transposed():
    sensor = message_class("observation", "ObservationProto")(
        shape=[3, 1, 2], dimension_properties=CHANNEL_FIRST, float_data={"data": [1, 0, 0, 0.2, 0, 1]}
    )

    assert decode_image(sensor).tolist() == [[[255, 0, 0], [0, 51, 255]]]


@pytest.mark.parametrize(("shape", "words"), [([8, 8, 3], "damaged"), ([8, 8, 1], "Grayscale")])
def test_a_useless_picture_is_named(shape, words):
    sensor = message_class("observation", "ObservationProto")(shape=shape, compressed_data=b"\x89PNG")

    with pytest.raises(felice.SceneError, match=words):
        decode_image(sensor)
