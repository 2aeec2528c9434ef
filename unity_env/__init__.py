"""The scene: the headless mock, the stand-in player and the Unity package."""
