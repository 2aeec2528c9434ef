"""Pages and figures shared by every report."""
