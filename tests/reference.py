"""The plain float64 statement of what the fast paths compute."""

import numpy as np
import torch

from slickwatch.models.networks import restored


def reflectance(raw, white, dark):
    raw, white, dark = (np.asarray(values, np.float64) for values in (raw, white, dark))
    with np.errstate(all="ignore"):
        return (raw - dark) / (white - dark)


def dense_labels(model, raw, white, dark, water):
    """Labels and confidence of a contrast model for a 12-bit frame of 410 x 410, before saturated patches are shown."""
    stem, manifest = model.stem, model.manifest
    min_span = 0.005 * np.median(white - dark.astype(float), axis=(0, 1)).max()
    raw, white, dark = (values[:, :, stem.bands].astype(np.float64) for values in (raw, white, dark))
    usable = ((raw < 4095) & (white < 4095) & (white - dark > min_span)).all(axis=2)
    spectra = np.where(usable[:, :, None], reflectance(raw, white, dark), 0)
    group_of = np.digitize(stem.wavelengths_nm, manifest.group_edges_nm) - 1
    groups = [spectra[:, :, group_of == group] for group in range(16)]
    means = np.stack([group.mean(axis=2) for group in groups], axis=2)
    seen = usable & (means.mean(axis=2) > 0.001)
    contrast = np.where(seen[:, :, None], (means - water.water) / (np.abs(means) + water.water + 0.002), 0)
    with torch.no_grad():
        padded = torch.tensor(np.pad(contrast, ((0, 6), (0, 6), (0, 0)), "edge"))
        scene = torch.tensor([*water.water, water.oil_share], dtype=torch.float64)
        odds = restored(model).double()(padded[None], scene[None, None, None])[0, :-1, :410, :410].softmax(0).numpy()
    oil = np.isin([*manifest.classes, "unknown"], manifest.oil)[:, None, None]
    is_oil = (odds * oil).sum(axis=0) >= manifest.thresholds.oil
    eligible = odds * (oil == is_oil)
    energy, limits = sum((group**2).mean(axis=2) for group in groups), manifest.thresholds
    fits = sum(group.var(axis=2) for group in groups) <= limits.residual_floor + limits.residual_share * energy
    fits &= eligible.argmax(axis=0) < len(manifest.classes)
    fits &= is_oil | ((odds * oil).sum(axis=0) < limits.doubt_or_oil)
    labels = np.where(fits, eligible.argmax(axis=0) + 1, len(manifest.classes) + 1) * seen
    blue, infrared = (spectra[:, :, band] for band in stem.colour_bands()[2:])
    afloat = np.isin(np.array(["", *manifest.classes, ""])[labels], ["water", *manifest.oil])
    clear = ~(afloat & (blue > 0.15) & (infrared > 0.15) & (infrared < 2 * blue))
    return labels * clear, eligible.max(axis=0) * (seen & fits & clear)
