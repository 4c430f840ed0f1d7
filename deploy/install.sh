#!/usr/bin/env bash
# Install or upgrade Slickwatch on a Jetson Orin with JetPack 6.1 or later: sudo deploy/install.sh
# It leaves the configuration, keys, references and recordings as they are.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
prefix=/opt/slickwatch
config=/etc/slickwatch
# Only the system's Python sees JetPack's TensorRT, and PyCUDA finds CUDA through nvcc.
python=/usr/bin/python3
export PATH=/usr/local/cuda/bin:$PATH

fail() {
  echo "install.sh: $1" >&2
  exit 1
}

[ "$(id -u)" = 0 ] || fail "run it with sudo"
version=$("$python" -c 'import tensorrt; print(tensorrt.__version__)' 2>&1) ||
  fail "TensorRT does not load (${version##*$'\n'}); install nvidia-jetpack"
dpkg --compare-versions "$version" ge 10.3 || fail "TensorRT $version is too old; JetPack 6.1 brings 10.3"
command -v nvcc >/dev/null || fail "nvcc is missing; install nvidia-jetpack"
[ -d /lib/cuvis ] || fail "Cubert's SDK 3.6 is missing; install its cuviscommon and libcuvis packages"

apt-get update -qq
apt-get install -y -qq build-essential python3-dev python3-venv
"$python" -m venv --system-site-packages "$prefix"
"$prefix/bin/pip" install --quiet --upgrade pip
# JetPack 6's own Python packages are built on NumPy 1.
numpy=$("$python" -c 'import sys; print("numpy<2" if sys.version_info < (3, 11) else "numpy")')
"$prefix/bin/pip" install --quiet "${checkout}[jetson]" "$numpy"
ln -sf "$prefix/bin/slickwatch" /usr/local/bin/slickwatch

id slickwatch >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/slickwatch slickwatch
install -d -m 755 "$config"
[ -e "$config/edge.toml" ] || install -m 644 "$checkout/deploy/edge.toml" "$config"
[ -e "$config/aircraft.key" ] || "$prefix/bin/slickwatch" keys "$config"
chown slickwatch: "$config/aircraft.key"
install -m 644 "$checkout/deploy/slickwatch-edge.service" /etc/systemd/system
systemctl daemon-reload
systemctl enable slickwatch-edge
systemctl try-restart --no-block slickwatch-edge

echo "Installed. Edit $config/edge.toml, then: sudo systemctl restart slickwatch-edge && sudo slickwatch doctor"
