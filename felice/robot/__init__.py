"""The robot commands: they wire the agent to a scene and a detector."""
