import numpy as np
import pytest

from felice.atari.agent import new_agent
from felice.atari.centred_eye import CentredEye
from felice.atari.config import AtariConfig
from felice.atari.eye import REMOVED, Finder, Glance
from felice.atari.removal import states_without

EYE = CentredEye((210, 160), Finder(("player", "ghost"), None), "player", floor=144)
PLAYER, GHOST, VACATED, TERRAIN = range(4)


def glance(*boxes, screen=None):
    frame = np.empty(EYE.frame_shape, np.uint8)
    EYE.shrink(np.full((2, 210, 160), 144, np.uint8) if screen is None else screen[None], 0, 210, frame)
    return Glance(frame, np.array(boxes, np.uint8).reshape(-1, 5))


def player_at(x, y):
    return [x - 2, y - 2, x + 2, y + 2, PLAYER]


def cells(plane):
    return np.argwhere(plane).tolist()


@pytest.mark.parametrize(("x", "y"), [(80, 100), (21, 33)])
def test_objects_are_placed_relative_to_the_player_at_each_scale(x, y):
    views = EYE.state([glance(player_at(x, y), [x + 18, y - 10, x + 22, y - 6, GHOST])] * 4)[:-1].reshape(
        3, 4, 13, 13
    )

    assert [cells(view[PLAYER]) for view in views] == [[[6, 6]]] * 3
    assert [cells(view[GHOST]) for view in views] == [[[4, 11]], [[5, 8]], [[6, 7]]]
    assert not views[:, VACATED:].any()


def test_motion_shows_as_vacated_places_and_as_the_players_speed():
    still = [90, 98, 94, 102, GHOST]
    steps = [glance(player_at(x, 100), still) for x in (72, 76, 78, 80)]

    state = EYE.state(steps)

    assert cells(state[VACATED]) == [[6, 4]]
    assert np.flatnonzero(state[-1]).tolist() == [4 + 2, 9 + 4, 18 + 80 // 2, 98 + 100 // 4]


def test_terrain_is_the_covered_share_of_a_cell_without_objects_or_a_flashing_floor():
    screen = np.full((210, 160), 146, np.uint8)
    screen[98:102, 86:92] = screen[106:110, 78:82] = 74

    terrain = EYE.state([glance(player_at(80, 100), [78, 106, 82, 110, GHOST], screen=screen)] * 4)[TERRAIN]

    assert cells(terrain) == [[6, 8], [6, 9]]
    assert terrain[6, 8:10].tolist() == [255, 128]


def test_the_view_stays_on_the_leftmost_player_when_it_blinks_or_is_removed():
    ghost = [38, 48, 42, 52, GHOST]
    shown = glance(player_at(120, 90), player_at(40, 50), ghost)
    removed = glance([38, 48, 42, 52, PLAYER + REMOVED], ghost)

    for steps in ([shown] * 4, [shown] * 3 + [glance(ghost)], [removed] * 4):
        assert cells(EYE.state(steps)[GHOST]) == [[6, 6]]
    assert not EYE.state([removed] * 4)[PLAYER].any()


def test_saliency_is_drawn_where_a_cell_looks():
    amounts = np.zeros(EYE.shape, np.float32)
    amounts[GHOST, 4, 11] = 1

    rows, columns = np.nonzero(EYE.on_screen(amounts, [glance(player_at(80, 100))] * 4))

    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (90, 93, 98, 101)


def test_removing_a_ghost_in_a_real_game_only_takes_marks_away():
    agent = new_agent(AtariConfig(game="MsPacman"))
    *_, moment = agent.play(0, ["LEFT"] * 100)
    found, label = agent.eye.finder.find_in_turn(moment.screens)[-1], agent.eye.labels.index("ghost")

    state, *without = states_without(
        agent.eye, moment.screens, found[found.labels == label], agent.eye.finder
    )

    coarse = slice(2 * 9, 2 * 9 + 8)
    assert np.array_equal(state, agent.state(moment))
    assert all(
        (each[coarse] <= state[coarse]).all() and np.array_equal(each[-1], state[-1]) for each in without
    )
    assert any((each[coarse][label] < state[coarse][label]).any() for each in without)


def test_defaults_follow_the_learner_the_input_and_the_budget():
    plain, a3c = AtariConfig(game="Pong"), AtariConfig(game="Pong", algo="a3c", input="pixels", steps=9)

    assert (plain.algo, plain.input, plain.network, plain.minutes) == ("qlambda", "objects", "dense", 20)
    assert (a3c.network, a3c.hidden_units, a3c.rollout_steps, a3c.minutes) == ("nature", 512, 5, None)
    assert AtariConfig(game="Pong", algo="a3c", rollout_steps=7).rollout_steps == 7
    assert AtariConfig(game="Pong", network="paper").input == "pixels+objects"
