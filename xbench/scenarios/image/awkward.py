"""A small folder of the unusual files that real datasets hold, for `xbench check`."""

import shutil
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image


def write(folder: Path) -> Path:
    rng = np.random.default_rng(0)

    def draw(width: int = 300, height: int = 270) -> Image.Image:
        colours = Image.fromarray(rng.integers(0, 256, (12, 12, 3), np.uint8))
        return colours.resize((width, height), Image.Resampling.BICUBIC)

    cats = folder / "cats"
    dogs = folder / "dogs [2] é"
    cats.mkdir(parents=True, exist_ok=True)
    dogs.mkdir(exist_ok=True)
    draw().convert("L").save(cats / "grey.jpg")
    draw().convert("CMYK").save(cats / "cmyk.jpg")
    draw().save(cats / "progressive.jpeg", progressive=True)
    draw().save(cats / "really a png.JPEG", "PNG")
    draw().convert("P").save(cats / "palette.png", transparency=bytes(range(256)))
    draw(23, 40).save(cats / "tiny.JPG")

    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    draw().save(dogs / "turned.jpg", exif=turned)
    translucent = draw()
    translucent.putalpha(draw().convert("L"))
    translucent.save(dogs / "alpha.png")
    draw(1100, 601).save(dogs / "large.jpg")
    Image.new("RGB", (64, 64), "white").save(dogs / "blank.jpg")
    Image.new("RGB", (80, 64), "white").save(dogs / "blank.png")
    shutil.copy(dogs / "turned.jpg", dogs / "duplicate.jpg")
    shutil.copy(cats / "grey.jpg", dogs / "in both classes.jpg")
    (folder / "labels.csv").write_text("file,label\ngrey.jpg,cat\nturned.jpg,dog\n")
    return folder
