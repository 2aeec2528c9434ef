"""Atari games, sprites, object channels, networks, learners and saliency."""
