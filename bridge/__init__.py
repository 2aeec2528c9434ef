"""The `Scene` protocol, its messages and its transports."""
