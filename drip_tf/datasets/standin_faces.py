"""Drawn faces with two planted attributes, which stand in for UTKFace. They say nothing about real faces."""

import numpy as np
from PIL import Image, ImageDraw

from drip_tf.datasets.faces import SHAPE, Faces

_CANVAS = 128


def standin_faces(count: int, *, seed: int = 0) -> Faces:
    """`gender` sets the hair's length, the brows and the lips, and `elder` the wrinkles and the hair's shade.

    Pose, proportions, smile, skin, light and background vary freely. The four cells are equally large.
    """
    rng = np.random.default_rng(seed)
    cells = rng.permutation(count).astype(np.int32) % 4
    gender, elder = cells % 2, cells // 2
    pixels = np.stack(
        [_draw(bool(woman), bool(old), rng) for woman, old in zip(gender, elder, strict=True)]
    )
    return Faces(pixels, gender, elder)


def _draw(woman: bool, elder: bool, rng: np.random.Generator) -> np.ndarray:
    x, y = rng.normal(64, 3), rng.normal(67, 2)
    half_width, half_height = rng.uniform(36, 45), rng.uniform(48, 55)
    skin, hair = (
        int(rng.uniform(120, 215)),
        int(rng.uniform(170, 235) if elder else rng.uniform(15, 80)),
    )
    image = Image.new("L", (_CANVAS, _CANVAS), int(rng.uniform(40, 230)))
    pen = ImageDraw.Draw(image)

    def box(dx: float, dy: float, rx: float, ry: float) -> tuple[float, float, float, float]:
        return x + dx - rx, y + dy - ry, x + dx + rx, y + dy + ry

    length = rng.uniform(45, 70) if woman else rng.uniform(0, 15)
    pen.ellipse(
        (x - half_width - 8, y - half_height - 12, x + half_width + 8, y + length), fill=hair
    )
    pen.ellipse(box(0, 0, half_width, half_height), fill=skin)
    apart, gaze, smile = rng.uniform(15, 20), rng.uniform(-3, 3), rng.uniform(2, 10)
    for side in (-1, 1):
        pen.ellipse(box(side * apart, -10, 9, 5), fill=245)
        pen.ellipse(box(side * apart + gaze, -10, 4, 4), fill=25)
        pen.arc(box(side * apart, -15, 12, 9), 210, 330, fill=skin // 4, width=2 if woman else 5)
        if elder:
            pen.arc(box(side * apart, -5, 9, 7), 30, 150, fill=skin - 55, width=2)
            pen.line((x + side * 11, y + 12, x + side * 23, y + 30), fill=skin - 55, width=2)
    for line in range(3 if elder else 0):
        pen.arc(box(0, -27 - 6 * line, 22, 4), 190, 350, fill=skin - 55, width=2)
    pen.line((x, y - 5, x - 5, y + 12, x + 3, y + 13), fill=skin - 60, width=2)
    pen.arc(box(0, 27, 15, smile), 10, 170, fill=skin // 3, width=5 if woman else 2)

    small = np.asarray(image.resize(SHAPE[:2], Image.Resampling.LANCZOS), np.float32)
    light = 1 + rng.uniform(-0.25, 0.25) * np.linspace(-1, 1, SHAPE[1])
    return (
        np.clip(small * light + rng.normal(0, 2, small.shape), 0, 255)
        .astype(np.uint8)
        .reshape(SHAPE)
    )
