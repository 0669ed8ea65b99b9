"""Nodes on which Slurm is the scheduler. They are kept apart from the lab's own, so no booking rule ever sees them."""
