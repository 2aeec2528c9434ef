import pytest

import felice
from benchmarks.unity_bridge import STAND_IN
from tests.bridge.scenes import children


@pytest.mark.parametrize("images", ["channel-first", "channel-last"])
def test_she_learns_the_looks_and_the_task_through_the_stand_in(tmp_path, images):
    before = children("felice-stand-in")

    summary = felice.run(
        out=tmp_path, scene=STAND_IN, player_flags=f"--images {images}", objects=2, collect=1, trials=6
    )

    # Five steps at -1, then the apple's 20, twice over as the last drop.
    assert summary["greedy_return"] == 35
    assert summary["correct_searches"] > 0.8 * summary["searches"]
    assert f"sending {images}" in (tmp_path / "player.log").read_text(encoding="utf-8")
    assert children("felice-stand-in") == before
