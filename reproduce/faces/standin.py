"""Drawn faces with two planted attributes, which stand in for UTKFace.

They say nothing about real faces. Lengths are in pixels of the canvas, and shades from 0 to 255.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from faces.data import SHAPE, Faces

_CANVAS = 128  # larger than a face, so that shrinking smooths the lines


def standin_faces(count: int, *, side: int = SHAPE[0], seed: int = 0) -> Faces:
    """`gender` sets the hair's length, the brows and the lips, and `elder` wrinkles and grey hair.

    Pose, proportions, smile, skin, light and background vary freely. The four cells are equally
    large.
    """
    rng = np.random.default_rng(seed)
    cells = rng.permutation(count).astype(np.int32) % 4
    elder, gender = np.divmod(cells, 2)
    pixels = []
    for woman, old in zip(gender, elder, strict=True):
        face = _random_face(bool(woman), bool(old), rng)
        pixels.append(_photograph(face.draw(), side, rng))
    return Faces(np.stack(pixels), gender, elder)


@dataclass(frozen=True)
class _Face:
    woman: bool
    elder: bool
    x: float
    y: float
    half_width: float
    half_height: float
    skin: int
    hair: int
    background: int
    hair_length: float
    eye_offset: float
    gaze: float
    smile: float

    def draw(self) -> Image.Image:
        image = Image.new("L", (_CANVAS, _CANVAS), self.background)
        pen = ImageDraw.Draw(image)
        self._draw_head(pen)
        for side in (-1, 1):
            self._draw_eye(pen, side)
            if self.elder:
                self._draw_cheek_wrinkles(pen, side)
        if self.elder:
            self._draw_forehead_wrinkles(pen)
        self._draw_nose_and_mouth(pen)
        return image

    def _draw_head(self, pen: ImageDraw.ImageDraw) -> None:
        top_left = (self.x - self.half_width - 8, self.y - self.half_height - 12)
        bottom_right = (self.x + self.half_width + 8, self.y + self.hair_length)
        pen.ellipse([top_left, bottom_right], fill=self.hair)
        pen.ellipse(self._box(0, 0, self.half_width, self.half_height), fill=self.skin)

    def _draw_eye(self, pen: ImageDraw.ImageDraw, side: int) -> None:
        offset = side * self.eye_offset
        white = self._box(offset, -10, 9, 5)
        pupil = self._box(offset + self.gaze, -10, 4, 4)
        brow = self._box(offset, -15, 12, 9)
        pen.ellipse(white, fill=245)
        pen.ellipse(pupil, fill=25)
        pen.arc(brow, 210, 330, fill=self.skin // 4, width=2 if self.woman else 5)

    def _draw_cheek_wrinkles(self, pen: ImageDraw.ImageDraw, side: int) -> None:
        under_eye = self._box(side * self.eye_offset, -5, 9, 7)
        beside_mouth = [self._at(side * 11, 12), self._at(side * 23, 30)]
        pen.arc(under_eye, 30, 150, fill=self.skin - 55, width=2)
        pen.line(beside_mouth, fill=self.skin - 55, width=2)

    def _draw_forehead_wrinkles(self, pen: ImageDraw.ImageDraw) -> None:
        for height in (-27, -33, -39):
            pen.arc(self._box(0, height, 22, 4), 190, 350, fill=self.skin - 55, width=2)

    def _draw_nose_and_mouth(self, pen: ImageDraw.ImageDraw) -> None:
        nose = [self._at(0, -5), self._at(-5, 12), self._at(3, 13)]
        mouth = self._box(0, 27, 15, self.smile)
        pen.line(nose, fill=self.skin - 60, width=2)
        pen.arc(mouth, 10, 170, fill=self.skin // 3, width=5 if self.woman else 2)

    def _at(self, right: float, down: float) -> tuple[float, float]:
        """A point, measured from the face's centre."""
        return self.x + right, self.y + down

    def _box(
        self, right: float, down: float, half_width: float, half_height: float
    ) -> tuple[float, float, float, float]:
        x, y = self._at(right, down)
        return x - half_width, y - half_height, x + half_width, y + half_height


def _random_face(woman: bool, elder: bool, rng: np.random.Generator) -> _Face:
    hair_shades = (170, 235) if elder else (15, 80)
    hair_lengths = (45, 70) if woman else (0, 15)
    return _Face(
        woman=woman,
        elder=elder,
        x=rng.normal(64, 3),
        y=rng.normal(67, 2),
        half_width=rng.uniform(36, 45),
        half_height=rng.uniform(48, 55),
        skin=int(rng.uniform(120, 215)),
        hair=int(rng.uniform(*hair_shades)),
        background=int(rng.uniform(40, 230)),
        hair_length=rng.uniform(*hair_lengths),
        eye_offset=rng.uniform(15, 20),
        gaze=rng.uniform(-3, 3),
        smile=rng.uniform(2, 10),
    )


def _photograph(drawing: Image.Image, side: int, rng: np.random.Generator) -> np.ndarray:
    """The drawing at its final size, lit from one side, with a sensor's grain."""
    small = drawing.resize((side, side), Image.Resampling.LANCZOS)
    pixels = np.asarray(small, np.float32)
    light = 1 + rng.uniform(-0.25, 0.25) * np.linspace(-1, 1, side)
    grain = rng.normal(0, 2, pixels.shape)
    pixels = np.clip(pixels * light + grain, 0, 255)
    return pixels.astype(np.uint8)[..., None]
