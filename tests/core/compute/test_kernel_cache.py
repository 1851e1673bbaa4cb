"""A kernel's folder changes with all the code that the kernel can compile in, and with no other."""

import pytest

from procanim_addon.core.compute.kernel_cache import folder_name

IMPORTS = {
    "a module": "from .shapes import sphere",
    "a name in a module": "from .shapes.sphere import RADIUS",
    "a name that a package passes on": "from .shapes import RADIUS",
    "under another name": "from .shapes import (\n    sphere as ball,  # (round)\n)",
    "inside a function": "def a():\n    pass\n\n\ndef b():\n    from .shapes import sphere",
    "on a condition": "try:\n    pass\nexcept OSError:\n    from .shapes import sphere",
}


def folder_of(root, statement, **changed):
    sources = {"__init__": "from .sphere import RADIUS", "sphere": "RADIUS = 1", "box": "SIDE = 1"}
    (root / "addon" / "shapes").mkdir(parents=True)
    for name, source in (sources | changed).items():
        (root / "addon" / "shapes" / f"{name}.py").write_text(source)
    (root / "addon" / "solver.py").write_text(f"{statement}\n\n\ndef step():\n    pass\n")
    return folder_name(root / "addon" / "solver.py")


@pytest.mark.parametrize("statement", IMPORTS.values(), ids=IMPORTS)
def test_it_follows_what_is_imported(tmp_path, statement):
    before = folder_of(tmp_path / "before", statement)
    assert folder_of(tmp_path / "edited", statement, sphere="RADIUS = 2") != before
    assert folder_of(tmp_path / "unrelated", statement, box="SIDE = 2") == before
