"""Opening, serving and checking scenes."""
