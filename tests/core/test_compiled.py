import os
import shutil
import subprocess
import sys
from pathlib import Path

import distgw

KERNEL = """
from distgw.constant import VALUE
from distgw.core.compiled import kernel

@kernel
def value():
    return VALUE
"""


def test_a_kernel_sees_an_edit_to_a_constant_that_it_imports(tmp_path):
    package = shutil.copytree(Path(distgw.__file__).parent, tmp_path / "distgw")
    (package / "reader.py").write_text(KERNEL)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-B", "-c", "from distgw.reader import value; print(value())"]
    for value in (1, 2):
        (package / "constant.py").write_text(f"VALUE = {value}")
        assert int(subprocess.check_output(command, cwd=tmp_path, env=settings)) == value
    assert len(list((tmp_path / "cache").rglob("*.nbi"))) == 2
