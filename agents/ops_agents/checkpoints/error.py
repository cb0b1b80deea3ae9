class CheckpointError(RuntimeError):
    """A checkpoint could not be saved or loaded."""
