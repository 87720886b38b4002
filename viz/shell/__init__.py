"""What the pages share: texts, URL state, widgets, models, caches and the frame."""
