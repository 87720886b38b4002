"""One interface for running any model, ours or the hub's: generating, tracing and editing."""
