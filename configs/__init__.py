"""YAML presets and their one loader."""
