"""Measured waters, skies and oils, as short tables that are interpolated to the camera's bands."""

import numpy as np

from .constants import WAVELENGTHS_NM, table
from .public_data import RADIOMETER_SPECULAR_REFLECTANCE

# The median of each site in NASA's HyperCP sample data (MIT licence), measured by NASA, Plymouth Marine Laboratory,
# Tara Europa and the University of Tartu. Water is pi Lt / Ed x 10,000, from 350 nm in steps of 25.
# fmt: off
_WATERS = {
    "Firth of Forth": [
        300, 305, 309, 318, 337, 359, 385, 410, 436, 457, 386, 354, 344, 307, 289, 223, 191, 190, 200, 194, 190, 193,
        207,
    ],
    "Bilbao": [202, 198, 189, 184, 189, 205, 212, 187, 164, 122, 55, 43, 39, 36, 30, 25, 21, 22, 23, 25, 27, 30, 39],
    "Tyrrhenian Sea": [
        358, 394, 379, 359, 310, 275, 207, 133, 102, 78, 54, 49, 46, 43, 41, 39, 36, 37, 39, 45, 50, 59, 80,
    ],
    "Chesapeake Bay": [
        192, 168, 156, 154, 166, 192, 227, 283, 342, 375, 265, 202, 177, 122, 113, 59, 50, 48, 49, 46, 44, 42, 39,
    ],
    "Adriatic Sea": [
        275, 281, 307, 331, 372, 419, 447, 438, 429, 375, 174, 129, 110, 87, 64, 32, 22, 20, 21, 18, 15, 13, 12,
    ],
    "Korea Strait": [
        234, 220, 212, 206, 198, 196, 180, 149, 127, 105, 74, 67, 62, 59, 56, 53, 55, 55, 54, 53, 54, 54, 53,
    ],
    "Solent": [
        273, 275, 290, 310, 354, 391, 468, 552, 659, 742, 594, 518, 474, 373, 364, 188, 112, 105, 115, 102, 70, 60, 51,
    ],
    "Newport": [
        178, 168, 166, 173, 182, 194, 207, 222, 237, 242, 186, 166, 158, 151, 141, 121, 116, 116, 120, 122, 124, 131,
        141,
    ],
    "Station Papa": [
        370, 392, 391, 378, 353, 335, 292, 232, 206, 186, 166, 161, 157, 156, 153, 152, 152, 153, 152, 152, 153, 154,
        152,
    ],
}
# Their skies: pi Lsky / Ed x 1,000, from 350 nm in steps of 50.
_SKIES = {
    "Firth of Forth": [688, 543, 487, 427, 385, 370, 364, 348, 344, 337, 335, 340],
    "Bilbao": [447, 269, 175, 120, 87, 68, 57, 48, 42, 39, 39, 46],
    "Tyrrhenian Sea": [471, 309, 226, 174, 141, 119, 105, 93, 86, 80, 79, 82],
    "Chesapeake Bay": [423, 320, 270, 207, 161, 128, 105, 88, 78, 67, 60, 54],
    "Adriatic Sea": [391, 239, 157, 109, 80, 59, 45, 36, 31, 26, 23, 20],
    "Korea Strait": [454, 288, 198, 144, 110, 87, 71, 60, 54, 47, 43, 39],
    "Solent": [519, 358, 254, 189, 149, 119, 98, 83, 75, 66, 58, 51],
    "Newport": [532, 444, 389, 350, 326, 315, 304, 306, 304, 305, 301, 309],
    "Station Papa": [753, 665, 627, 600, 583, 579, 566, 568, 574, 577, 582, 575],
}
# Deepwater Horizon oil mixed with water, from USGS Spectral Library 7 (Kokaly et al. 2017). The key is the percentage
# of oil and the thickness in um. Reflectance x 1,000, from 350 nm in steps of 50.
_EMULSIONS = {
    (1, 28000): [26, 15, 26, 50, 85, 129, 176, 218, 249, 275, 285, 289, 240, 231],
    (23, 25): [40, 44, 83, 135, 190, 237, 270, 287, 290, 286, 276, 264, 250, 236],
    (23, 50): [48, 45, 85, 136, 193, 248, 294, 322, 335, 337, 332, 322, 308, 295],
    (23, 100): [57, 47, 89, 142, 200, 259, 312, 350, 371, 379, 379, 372, 360, 347],
    (23, 500): [51, 41, 76, 124, 176, 232, 289, 342, 387, 424, 452, 472, 474, 477],
    (23, 1850): [78, 64, 98, 145, 200, 259, 321, 380, 432, 477, 514, 545, 553, 564],
    (23, 4000): [62, 47, 80, 126, 179, 237, 298, 355, 406, 450, 487, 516, 525, 535],
    (23, 8000): [59, 40, 74, 123, 180, 240, 304, 364, 418, 464, 501, 531, 539, 550],
    (60, 25): [1, 4, 10, 27, 49, 69, 85, 95, 100, 102, 103, 102, 102, 100],
    (60, 50): [1, 4, 8, 21, 45, 76, 105, 127, 142, 150, 154, 157, 157, 157],
    (60, 100): [5, 4, 7, 15, 33, 63, 102, 138, 166, 186, 199, 207, 212, 214],
    (60, 500): [8, 4, 7, 15, 31, 55, 89, 129, 170, 208, 243, 273, 296, 316],
    (60, 1850): [7, 5, 7, 15, 29, 52, 84, 123, 165, 208, 248, 285, 314, 343],
    (60, 4000): [10, 3, 6, 14, 30, 57, 97, 145, 196, 248, 297, 341, 376, 410],
    (60, 8000): [15, 6, 10, 20, 40, 70, 112, 162, 215, 266, 314, 358, 392, 424],
    (92, 50): [1, 1, 1, 2, 4, 8, 12, 14, 16, 17, 18, 18, 18, 18],
    (92, 500): [1, 1, 1, 1, 2, 2, 3, 4, 7, 13, 22, 31, 42, 51],
    (92, 4000): [1, 1, 2, 3, 4, 4, 5, 6, 7, 8, 9, 11, 13, 17],
}
# Oils from the Port of Antwerp (Koirala et al. 2023). Absorption per metre, from 405 nm in steps of 20.
_PORT_OILS = {
    "diesel": [104, 76.2, 71.4, 49.6, 45.4, 14.4, 6.29, 4.5, 3.75, 3.69, 3.5, 3.59, 3.41, 5.26, 3.25, 2.64],
    "lubricating": [483, 341, 253, 191, 143, 107, 81.7, 63.8, 50.7, 40.6, 31.8, 26.4, 19.7, 14.9, 11.6, 8.9],
    "fuel": [272, 179, 131, 77.1, 75.2, 84, 98.5, 97.7, 86.5, 35.8, 9.7, 5.27, 2.47, 2.13, 2.49, 2.21],
    "hydraulic": [258, 254, 283, 329, 425, 521, 568, 506, 358, 90.5, 15.5, 6.43, 4.03, 3.29, 2.96, 2.53],
}
# fmt: on

SKIES = {site: table(350, 50, values) / 1e3 for site, values in _SKIES.items()}
"""The sky as a perfect mirror would show it, as a share of the light on the white panel."""
EMULSIONS = {key: table(350, 50, values) / 1e3 for key, values in _EMULSIONS.items()}
# Below 405 nm there is no measurement, and absorption is assumed to double every 30 nm, as mineral oils' does.
PORT_OIL_ABSORPTION_PER_M = {
    name: table(405, 20, values) * 2 ** (np.maximum(405 - WAVELENGTHS_NM, 0) / 30)
    for name, values in _PORT_OILS.items()
}


def without_sky(total: np.ndarray, sky: np.ndarray) -> np.ndarray:
    """A radiometer's water less the sky that it reflects. Any glint stays in."""
    return np.maximum(total - RADIOMETER_SPECULAR_REFLECTANCE * sky, 0.05 * total)


WATERS = {site: without_sky(table(350, 25, values) / 1e4, SKIES[site]) for site, values in _WATERS.items()}
"""The light that comes from within the water."""
