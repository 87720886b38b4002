"""Arrays and labels in, a figure out.

The names below are the public interface; the submodules are private and may change.
"""

from .handout import Page, explore
from .notebook import heatmap

__all__ = ["Page", "explore", "heatmap"]
