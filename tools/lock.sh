#!/usr/bin/env bash
# Pins requirements/*.in into the lock files that ./run installs. Run it as ./run tools/lock.sh.
# Pins that still fit stay as they are; pass --upgrade to move them.
set -euo pipefail
cd "$(dirname "$0")/../requirements"
compile=(uv pip compile --quiet --universal --python-version 3.10 --no-annotate --no-header "$@")
"${compile[@]}" product.in ray.in tools.in --output-file python.lock
"${compile[@]}" ros-wheels.in --constraint python.lock --output-file ros-wheels.lock
