"""What users keep on disk: checkpoints and saved traces."""
