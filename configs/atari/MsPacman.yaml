# A maze plays alike upside down.
mirrors: both
