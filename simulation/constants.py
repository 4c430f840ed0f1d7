"""Measured optical constants, read off their sources at coarse steps and interpolated to the camera's bands."""

from collections.abc import Sequence

import numpy as np

WAVELENGTHS_NM = 350.0 + 4 * np.arange(164)
"""The Cubert ULTRIS X20 Plus."""
BAND_WIDTH_NM = 12.0


def table(first_nm: int, step_nm: int, values: Sequence[float]) -> np.ndarray:
    """Interpolated in the logarithm, since absorption spans decades."""
    return np.exp(np.interp(WAVELENGTHS_NM, first_nm + step_nm * np.arange(len(values)), np.log(values)))


# Lu 2006, Pope and Fry 1997, Kou et al. 1993, as compiled in Gege's WASI 6.
WATER_ABSORPTION_PER_M = table(350, 10, [
    0.015, 0.0141, 0.0138, 0.0115, 0.00863, 0.0067, 0.00476, 0.00456, 0.00494, 0.00637, 0.00909, 0.0098, 0.0106,
    0.0126, 0.0152, 0.0207, 0.0326, 0.0408, 0.0436, 0.0476, 0.0565, 0.0621, 0.0699, 0.0905, 0.136, 0.221, 0.264,
    0.276, 0.293, 0.313, 0.343, 0.409, 0.44, 0.467, 0.518, 0.626, 0.832, 1.27, 1.97, 2.78, 2.86, 2.87, 2.82, 2.69,
    2.47, 2.25, 2.19, 2.35, 3.21, 3.94, 4.2, 4.45, 4.78, 5.28, 5.85, 6.4, 7.12, 8.62, 12.3, 18.4, 28.9, 44.0, 48.0,
    48.3, 45.3, 40.7, 35.3,
])  # fmt: skip

# Diatoms, per mg of chlorophyll a, from WASI 6. Held level below 400 nm and let fall to nothing past 760 nm.
ALGAE_ABSORPTION_M2_PER_MG = table(400, 10, [
    0.03, 0.0331, 0.0342, 0.0358, 0.0363, 0.0344, 0.0309, 0.0275, 0.0261, 0.0259, 0.0241, 0.0211, 0.0188, 0.0171,
    0.0154, 0.0136, 0.0121, 0.0111, 0.0104, 0.00976, 0.00942, 0.00986, 0.0109, 0.011, 0.0104, 0.0115, 0.016,
    0.0235, 0.0223, 0.0139, 0.00863, 0.00591, 0.00443, 0.00353, 0.00294, 0.00252, 0.00221, 0.001, 1e-4, 1e-6,
])  # fmt: skip

# ASTM G173 global, W/m2/nm, as means over 10 nm.
DAYLIGHT = table(350, 10, [
    0.519, 0.542, 0.668, 0.661, 0.677, 0.94, 1.17, 1.22, 1.14, 1.35, 1.5, 1.56, 1.56, 1.6, 1.52, 1.55, 1.56, 1.5,
    1.53, 1.54, 1.54, 1.52, 1.49, 1.5, 1.45, 1.47, 1.47, 1.44, 1.41, 1.45, 1.4, 1.36, 1.41, 1.39, 1.22, 1.29, 1.3,
    1.1, 1.12, 1.22, 1.24, 0.802, 1.07, 1.17, 1.12, 1.08, 1.03, 0.881, 0.936, 1.0, 0.961, 0.979, 0.941, 0.937,
    0.901, 0.715, 0.682, 0.702, 0.466, 0.305, 0.337, 0.415, 0.605, 0.651, 0.74, 0.733, 0.716,
])  # fmt: skip

# Hale and Querry 1973.
WATER_INDEX = table(350, 100, [1.343, 1.337, 1.333, 1.331, 1.330, 1.329, 1.327, 1.325])

# Biodiesel, Wang et al. 2015.
DIESEL_INDEX = table(350, 50, [
    1.525, 1.508, 1.488, 1.464, 1.459, 1.456, 1.453, 1.450, 1.449, 1.448, 1.447, 1.447, 1.444, 1.443,
])  # fmt: skip

# Koirala et al. 2023 at 400, 474 and 548 nm. The ends, at 326 and from 622 nm on, are assumed.
DIESEL_ABSORPTION_PER_M = table(326, 74, [600, 114, 46, 4, 1])

# Redmond Roche and King 2022: mass absorption of the finest droplets x 850 kg/m3. Extended past 800 nm.
LIGHT_CRUDE_ABSORPTION_PER_M = 850e3 * table(350, 50, [
    0.255, 0.029, 0.0096, 0.00473, 0.00261, 0.00158, 0.00106, 0.00078, 0.00063, 0.00054, 0.00047, 0.00042,
    0.00038, 0.00035,
])  # fmt: skip
DARK_CRUDE_ABSORPTION_PER_M = 850e3 * table(350, 50, [
    0.65, 0.459, 0.284, 0.165, 0.105, 0.0788, 0.0663, 0.0592, 0.0543, 0.0505, 0.047, 0.044, 0.042, 0.04,
])  # fmt: skip
