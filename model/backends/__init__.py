"""What can be asked of a model: one of ours, or one from the hub."""
