"""The plain float64 statement of what the fast paths compute."""

import numpy as np
import torch

from slickwatch.models.networks import restored


def reflectance(raw, white, dark):
    raw, white, dark = (np.asarray(values, np.float64) for values in (raw, white, dark))
    with np.errstate(all="ignore"):
        return (raw - dark) / (white - dark)


def dense_labels(model, raw, white, dark):
    """Labels and confidence for a 12-bit frame of 410 x 410, in one piece."""
    stem, manifest = model.stem, model.manifest
    min_span = 0.005 * np.median(white - dark.astype(float), axis=(0, 1)).max()
    raw, white, dark = (values[:, :, stem.bands].astype(np.float64) for values in (raw, white, dark))
    usable = ((raw < 4095) & (white < 4095) & (white - dark > min_span)).all(axis=2)
    weighted = np.where(usable[:, :, None], reflectance(raw, white, dark), 0) * stem.weights
    components = weighted @ stem.basis
    seen = usable & (components[:, :, 0] > stem.darkest)
    with torch.no_grad():
        features = np.where(seen[:, :, None], components, stem.fill)
        scene = np.sort(features[::24, ::24].reshape(-1, 16), axis=0)[18 * 18 // 2]
        padded = np.pad(features - stem.fill, ((0, 2), (0, 2), (0, 0))) + stem.fill
        logits = restored(model).double()(torch.tensor(padded[None]), torch.tensor(scene)[None, None, None])
        odds = logits[0, :, :410, :410].softmax(0).numpy()
    oil = np.isin([*manifest.classes, "unknown"], manifest.oil)[:, None, None]
    is_oil = (odds * oil).sum(axis=0) >= manifest.thresholds.oil
    eligible = odds * (oil == is_oil)
    energy, limits = (weighted**2).sum(axis=2), manifest.thresholds
    fits = energy - (components**2).sum(axis=2) <= limits.residual_floor + limits.residual_share * energy
    fits &= eligible.argmax(axis=0) < len(manifest.classes)
    fits &= is_oil | ((odds * oil).sum(axis=0) < limits.doubt_or_oil)
    labels = np.where(fits, eligible.argmax(axis=0) + 1, len(manifest.classes) + 1) * seen
    blue, infrared = (weighted[:, :, band] / stem.weights[band] for band in stem.colour_bands()[2:])
    afloat = np.isin(np.array(["", *manifest.classes, ""])[labels], ["water", *manifest.oil])
    clear = ~(afloat & (blue > 0.15) & (infrared > 0.15) & (infrared < 2 * blue))
    return labels * clear, eligible.max(axis=0) * (seen & fits & clear)
