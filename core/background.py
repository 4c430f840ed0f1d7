"""What a frame is compared with."""

from typing import Annotated

from msgspec import Meta, Struct

BANDS = 16
MAX_VALUE = 1e6
_Spectrum = Annotated[tuple[Annotated[float, Meta(ge=0, le=MAX_VALUE)], ...], Meta(min_length=BANDS, max_length=BANDS)]


class Background(Struct, frozen=True):
    """With the cube and its references, this fixes the class map. Spectra are in the model's broad bands."""

    water: _Spectrum
    """The reflectance that clean water has in this frame's light. It is 0 in a band that the camera lacks."""
    light: _Spectrum = (1.0,) * BANDS
    """The light now, as a multiple of the light when the white was taken."""
    oil_share: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """How much of the view is expected to be oil. In flight, it is how much of the last frame was."""
    trusted: bool = True
    """False when the light is beyond what can be corrected. Nothing is then observed."""
