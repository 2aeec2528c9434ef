import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import felice


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"camera": True}, {"preset": "explore"}])
def test_it_passes_gymnasiums_checks(settings):
    with gymnasium.make("Felice-v0", vision="oracle", **settings) as env:
        check_env(env.unwrapped)

        assert env.action_space.n == (11 if "preset" in settings else 7)


def test_the_papers_chain_is_never_masked_and_earns_90():
    with gymnasium.make("Felice-v0", vision="oracle", camera=True) as env:
        first, info = env.reset(seed=1)
        assert info["action_mask"].tolist() == [1, 0, 0, 0, 1, 1, 1]
        total = 0
        for number in (7, 1, 7, 3, 2, 4, 5, 1, 5, 3, 2, 4):
            assert info["action_mask"][number - 1]
            last, reward, ended, _, info = env.step(number - 1)
            total += reward

    assert (total, ended) == (90, True)
    assert last["state"].tolist() == [0, 0, 0, 0, 1, 0, 1]
    assert not np.array_equal(first["image"], last["image"])


def test_it_takes_a_detector_of_ones_own():
    class Blind:
        labels = ("apple", "mug", "duck")

        def detect(self, image, labels=None):
            return felice.Detections.ranked([], [], [])

    with gymnasium.make("Felice-v0", detector=Blind()) as env:
        env.reset(seed=0)

        assert env.step(4)[4]["failed"]
        with pytest.raises(ValueError, match="from 0 to 6"):
            env.step(7)
