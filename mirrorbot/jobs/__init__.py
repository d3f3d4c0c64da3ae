"""The jobs that the command line, the scheduler and the workers all run."""
