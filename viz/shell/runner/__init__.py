"""All slow work happens in worker processes, so the server itself never imports torch.

In the server: `pages.py` has lessons recorded, `jobs.py` queues long work, and `worker.py` talks to
a process. In a worker: `worker_main.py` answers with `tasks.py`, whose calls share the processor
through `turns.py`, and whose caches are `models.py` and `results.py`.
"""
