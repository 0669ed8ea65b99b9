"""Commands and wording for nodes on which Slurm is the scheduler."""
