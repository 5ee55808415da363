"""What the study app uses too. These modules import the standard library and nothing else."""
