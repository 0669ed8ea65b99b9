"""The node agent: reports who is on which GPU."""
