"""Files for a pack to take, and readers of what was packed or published."""

import hashlib
import shutil
import wave
from pathlib import Path

import bpy
import numpy as np

from procanim_addon.blender.base import compat
from procanim_addon.blender.usd.library import pxr
from support.helpers import sheet


def poster(path):
    """Add a glowing sheet whose image is saved at `path`."""
    path.parent.mkdir(exist_ok=True)
    image = bpy.data.images.new("Paint", 2, 2)
    image.generated_color = (0, 1, 0, 1)
    image.save(filepath=str(path))
    bpy.data.images.remove(image)
    obj, material = sheet("Poster", 2), bpy.data.materials.new("Poster")
    tree = compat.node_tree(material)
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(path))
    tree.links.new(texture.outputs[0], tree.nodes["Material Output"].inputs[0])
    obj.data.materials.append(material)
    obj.location, obj.rotation_euler.x = (-2.5, 0, 3.5), np.pi / 2
    return obj


def props(scene, folder):
    """Make the scene use a file of each sort in `folder`, and return their names."""
    poster(folder / "v2_0001.png")
    bpy.data.images["v2_0001.png"].source = "SEQUENCE"
    pictures = {"v2_0002.png", "title.png", "t.1001.png", "t.1002.png", "c1.png", "c2.png"}
    for name in (*pictures, "v3_0001.png"):
        shutil.copy(folder / "v2_0001.png", folder / name)
    with wave.open(str(folder / "bang.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    shutil.copy(next(Path(bpy.utils.system_resource("DATAFILES")).rglob("Inter.woff2")), folder)
    compat.strips(scene).new_image("Title", str(folder / "title.png"), 1, 1)
    compat.strips(scene).new_sound("Bang", str(folder / "bang.wav"), 2, 1)
    tiles = bpy.data.images.load(str(folder / "t.1001.png"))
    tiles.source = "TILED"
    clip = bpy.data.movieclips.load(str(folder / "c1.png"))
    for block in (tiles, clip, bpy.data.fonts.load(str(folder / "Inter.woff2"))):
        block.use_fake_user = True
    return pictures | {"v2_0001.png", "bang.wav", "Inter.woff2"}


def contents(folder):
    """Return the SHA-256 of every file under a folder, by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


def opened(file):
    return pxr.Usd.Stage.Open(pxr.Sdf.Layer.OpenAsAnonymous(str(file)))


def assert_valid(file):
    """Run the validators that `usdchecker` runs."""
    validators = pxr.UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    stage = pxr.Usd.Stage.Open(str(file))
    # USD registers each type of prim on first use, and its validators' threads race to do that.
    for prim in stage.TraverseAll():
        bool(pxr.UsdShade.ConnectableAPI(prim))
    errors = pxr.UsdValidation.ValidationContext(validators).Validate(stage)
    assert validators
    assert [error.GetMessage() for error in errors] == []
