import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import felice
from felice.unity_env import raycast
from felice.unity_env.room import frame
from felice.unity_env.stage import Stage
from tests.bridge.scenes import fetch, fixate, mock_scene, take

SEEDS = st.integers(0, 2**31 - 1)


def traced(shape, placed, window):
    frames, shapes = placed[None], np.array([raycast.SHAPES.index(shape)], np.int32)
    bounds = raycast.rectangles(frames, np.zeros((1, 3), np.float32), 100.0, window)
    return raycast.trace(frames, shapes, bounds, 100.0, window), frames, shapes


@pytest.mark.parametrize(
    ("shape", "pixels"),
    [("cube", 50**2), ("sphere", np.pi * 100**2 / 24), ("cylinder", 1950)],
)
def test_a_shape_five_away_has_the_depth_and_area_of_perspective(shape, pixels):
    """The cube's face is 2 wide at 4; the sphere subtends asin(1/5); the cylinder is 41 by 42 to 50."""
    layers, _, _ = traced(shape, frame(0, 0, 5), (-40, -40, 40, 40))

    assert layers[raycast.DEPTH].min() == pytest.approx(4, abs=1e-3)
    assert (layers[raycast.PART] == 0).sum() == pytest.approx(pixels, rel=0.02)


@given(st.sampled_from(raycast.SHAPES), SEEDS)
def test_rectangles_lose_no_pixel_even_of_a_part_that_reaches_behind_the_camera(shape, seed):
    rng, window = np.random.default_rng(seed), (-60, -50, 60, 50)
    placed = frame(*rng.normal(0, 1.5, 3), *rng.uniform(0, 360, 2)) * np.float32([*rng.uniform(0.1, 3, 3), 1])

    layers, frames, shapes = traced(shape, placed, window)

    everywhere = np.array([[0, 0, 120, 100]], np.int32)
    assert np.array_equal(layers[1], raycast.trace(frames, shapes, everywhere, 100.0, window)[1])


def test_a_shadow_falls_away_from_the_sun():
    stage = Stage([("room", frame(0, 0, 0)), ("dice", frame(0, 0, 0))])
    above, sun = frame(0, 2, 0, tilt=-90), np.float32([1, 1, 0]) / np.float32(2**0.5)

    image, _ = stage.render(above, "day", sun, 1)

    # The dice is 0.18 on a side, so its shadow lies 0.09 to 0.27 m, or 16 to 48 pixels, to the left.
    shadowed, beyond, sunward = (image[154, 204 + x].sum() for x in (-35, -60, 35))
    assert shadowed < 0.8 * min(beyond, sunward)


def test_a_nearer_object_hides_a_farther_one():
    eye = frame(0, 0.09, 0)
    alone = Stage([("apple", frame(0, 0, 3))]).boxes(eye)
    hidden = Stage([("apple", frame(0, 0, 3)), ("dice", frame(0, 0, 1))])

    assert "apple" in alone
    assert hidden.boxes(eye).keys() == {"dice"}
    assert hidden.centre(eye) == ("dice", pytest.approx(0.91, abs=1e-4))


@given(SEEDS, st.sampled_from(["box", "table"]))
def test_truth_is_the_box_of_the_pixels_that_were_rendered(seed, place):
    scene = mock_scene({"objects": 8})
    scene.reset(seed)
    scene.move(place)
    stage, eye = scene._stage(), frame(*scene._trial.body.offset(0, 1.42, 0), scene._trial.tilt)
    _, parts = stage.render(eye, "day", np.float32([0, 1, 0]), 1)

    for name in scene.describe().objects:
        ys, xs = np.nonzero(stage.mask(parts, name))
        box = (xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1) if len(xs) else None
        assert scene.truth().get(name) == box


@given(SEEDS, st.integers(0, 7), st.floats(0, 2 * np.pi))
def test_any_object_can_be_taken_with_saccades_8_pixels_off(seed, index, angle):
    scene, error = mock_scene({"objects": 8}), (8 * np.cos(angle), 8 * np.sin(angle))
    name = scene.describe().objects[index]
    scene.reset(seed)

    assert 34 <= max(scene.truth()[name][2:]) <= 62
    fixate(scene, name, "box", error=error)
    assert scene.grab().held is None
    scene.move("table")
    assert 56 <= max(scene.truth()[name][2:]) <= 112
    fixate(scene, name, "table", error=error)
    assert scene.grab().held == name


def test_a_bad_saccade_grabs_a_neighbour_or_nothing():
    scene = mock_scene({"vary": False})
    fixate(scene, "apple", "box")
    scene.move("table")
    grabbed = []
    for error in (-60, 110):
        fixate(scene, "apple", "table", error=(error, 0))
        grabbed.append(scene.grab().held)

    assert grabbed == [None, "duck"]


def test_what_is_held_is_out_of_sight_and_what_is_in_the_box_stays_there():
    scene = mock_scene()
    before = scene.see("overview")
    take(scene, "mug")
    assert "mug" not in scene.truth()
    scene.move("box")
    scene.release()

    scene.look(90, -70)
    assert scene.truth().keys() == {"mug"}
    assert scene.grab().held is None
    scene.move("box")
    assert not np.array_equal(scene.see("overview"), before)
    assert fetch(scene, "apple").ended


@given(SEEDS, st.integers(2, 8))
def test_in_the_room_the_headings_show_each_object_once_and_no_view_shows_all(seed, objects):
    scene = mock_scene({"layout": "room", "objects": objects})
    scene.reset(seed)
    views = {}
    for pan in range(0, 360, 45):
        scene.look(pan, -20)
        views[pan] = list(scene.truth())

    seen = itertools.chain(*(views[pan] for pan in scene.describe().headings))
    assert sorted(seen) == sorted(scene.describe().objects)
    assert max(map(len, views.values())) < objects


@pytest.mark.parametrize(("vary", "pictures"), [(True, 3), (False, 1)])
def test_trials_differ_unless_the_constellation_is_fixed(vary, pictures):
    scene = mock_scene({"vary": vary})

    assert len({scene.reset(seed) or scene.see().tobytes() for seed in range(3)}) == pictures


def test_the_looks_colour_the_same_object_differently():
    views = [mock_scene({"look": look}).show("apple", felice.Pose("table", 0)) for look in ("day", "dusk")]

    assert [view.image[view.mask].mean(axis=0).argmax() for view in views] == [0, 1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"objects": 4, "values": [1, 2, 3]}, "'values' needs one number for each of 4 objects, got 3"),
        ({"collect": 4}, r"'collect' is at most 'objects' \(3\)"),
        ({"objects": 9}, "'objects': should be less than or equal to 8"),
    ],
)
def test_settings_that_do_not_fit_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        felice.connect("inprocess", **settings)
