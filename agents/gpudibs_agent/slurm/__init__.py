"""The agent on a login node: it tells the bot what Slurm has allocated, and never submits anything."""
