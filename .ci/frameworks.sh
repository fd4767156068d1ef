#!/usr/bin/env bash
# Records real programs of three agent frameworks, and checks each job against what its program did.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian iproute2
conda python-lint ruff mypy
frameworks

cargo build --locked -p evidence-cli
PATH=$(realpath "${CARGO_TARGET_DIR:-target}/debug"):$tools/frameworks/bin:$PATH
python=$tools/frameworks/bin/python

cd .ci/frameworks
npm ci --no-audit --no-fund
npm run lint
"$tools/python-lint/bin/ruff" check --no-cache .
"$tools/python-lint/bin/ruff" format --no-cache --check --line-length 100 .
"$tools/python-lint/bin/mypy" --strict --python-executable "$python" --cache-dir "$tools/frameworks/mypy" .

# A network of their own, with only loopback, so that no framework can upload anything.
unshare --map-root-user --net sh -c 'ip link set lo up && python -B check.py'
