import pytest
import torch


@pytest.fixture(scope="package", autouse=True)
def float32():
    """The same arithmetic on every machine. For tiny models it is also the quicker one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cpu, "get_capabilities", dict)
        yield
