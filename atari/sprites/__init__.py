"""Sprite sets, and the matcher that finds them in the console's exact pixels."""
