"""Measurements of a model and of its traces: what its heads do, and why it gave an answer."""
