"""The transport to a Unity player, through ML-Agents."""
