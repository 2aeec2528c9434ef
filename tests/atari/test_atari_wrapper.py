import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import felice
from felice.atari.agent import new_agent
from felice.atari.config import AtariConfig


def make(game="Freeway", **options):
    return gymnasium.make(
        f"ale_py:ALE/{game}-v5", **{"frameskip": 1, "repeat_action_probability": 0} | options
    )


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_keeps_gymnasiums_contract():
    check_env(felice.ObjectChannels(make()), skip_render_check=True, skip_close_check=True)


def test_the_wrapper_shows_what_our_agents_see():
    agent, env = (
        new_agent(AtariConfig(game="MsPacman", input="pixels+objects", frames="rgb")),
        felice.ObjectChannels(make("MsPacman"), frames="rgb"),
    )
    observation, score = env.reset(seed=0)[0], 0
    for moment in agent.play(0, [3] * 100):
        assert np.array_equal(observation, agent.state(moment))
        assert score == moment.score
        observation, reward, *_ = env.step(moment.action)
        score += reward

    assert observation.shape == (12 + len(env.labels), 84, 84)
    assert score > 0


def test_a_game_that_ends_within_a_step_ends_the_step():
    env = felice.ObjectChannels(make(max_num_frames_per_episode=5))
    env.reset()

    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_a_game_without_sprites_takes_a_users_detector():
    class Corner:
        labels = ("corner",)

        def detect(self, image, labels=None):
            return felice.Detections.ranked([[0, 0, 80, 105]], [0], [1])

    with pytest.raises(ValueError, match="Pong"):
        felice.ObjectChannels(make("Pong"))

    channel = felice.ObjectChannels(make("Pong"), Corner()).reset()[0][4]
    assert channel[:42, :42].all()
    assert np.count_nonzero(channel) == 42 * 42


def test_skipping_frames_twice_is_refused():
    with pytest.raises(ValueError, match="frameskip=1, not 4"):
        felice.ObjectChannels(make(frameskip=4))
    env = felice.ObjectChannels(gymnasium.wrappers.MaxAndSkipObservation(make()))
    env.reset()
    with pytest.raises(ValueError, match="skips frames itself"):
        env.step(0)


def test_other_environments_are_refused():
    with pytest.raises(ValueError, match="ALE environment, got CartPoleEnv"):
        felice.ObjectChannels(gymnasium.make("CartPole-v1"))
