import pytest

from device.direct import compile_firmware
from device.support import UNO, make_program


@pytest.fixture(scope="session")
def small_program():
    return make_program()


@pytest.fixture(scope="session")
def firmware(small_program, tmp_path_factory):
    """The ELF of the verification firmware for `small_program` on an Uno."""
    return compile_firmware(small_program, UNO, tmp_path_factory.mktemp("firmware"))
