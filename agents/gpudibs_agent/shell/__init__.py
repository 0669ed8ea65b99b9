"""The `dibs` command, for people on a node."""
