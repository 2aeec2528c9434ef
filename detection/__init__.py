"""The `Detector` protocol, template matching, scoring and drawing."""
