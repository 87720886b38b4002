import pytest

from . import by_hand
from .reading import TEXT


@pytest.fixture(scope="session")
def real(bundled):
    """The bundled model's pass over TEXT and its translation, worked out in NumPy."""
    return by_hand.run(bundled, TEXT)
