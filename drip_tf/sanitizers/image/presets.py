"""How large the networks of the image recipe are, and how long each stage trains."""

from dataclasses import dataclass, replace
from typing import Self

DEFAULT_LAMBDA1 = 16.0


@dataclass(frozen=True)
class Preset:
    width: float
    reader_steps: int
    mixer_steps: int
    renderer_steps: int
    batch_size: int  # of the renderer

    def scaled_to(self, renderer_steps: int) -> Self:
        """The same networks, with every stage longer or shorter in proportion."""

        def scaled(steps: int) -> int:
            return max(1, steps * renderer_steps // self.renderer_steps)

        return replace(
            self,
            reader_steps=scaled(self.reader_steps),
            mixer_steps=scaled(self.mixer_steps),
            renderer_steps=renderer_steps,
        )


PRESETS = {
    "quick": Preset(
        width=0.125, reader_steps=100, mixer_steps=600, renderer_steps=20, batch_size=16
    ),
    "cpu": Preset(
        width=0.5, reader_steps=1500, mixer_steps=3000, renderer_steps=3200, batch_size=16
    ),
    "paper": Preset(
        width=1.0, reader_steps=6000, mixer_steps=3000, renderer_steps=30000, batch_size=32
    ),
}
