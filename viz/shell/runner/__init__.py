"""All slow work happens in worker processes, so the server itself never imports torch.

In the server: `pages.py` has lessons recorded, `jobs.py` queues long work, and `worker.py` talks to
a process. In a worker: `tasks.py`, with `models.py` and `results.py` as its caches.
"""
