"""Agents that learn by seeing objects. `__init__.pyi` lists the public names; each loads on first use."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register("Felice-v0", entry_point="felice.robot.gym_env:FeliceEnv", max_episode_steps=1000)
