#!/usr/bin/env bash
# Runs the three real coding agents against a stand-in model, and checks what their hooks record.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian git iproute2
conda python-lint ruff mypy
coding_agents

cargo test --locked -p evidence-worktree -- --ignored
cargo test --locked -p evidence-cli --test it running:: -- --ignored
path=$(realpath "${CARGO_TARGET_DIR:-target}/debug"):$tools/agents/bin:/usr/bin:/usr/sbin:/bin

cd .ci/agents
"$tools/python-lint/bin/ruff" check --no-cache ./*.py
"$tools/python-lint/bin/ruff" format --no-cache --check --line-length 100 ./*.py
"$tools/python-lint/bin/mypy" --strict --cache-dir "$tools/agents/mypy" model.py agents.py

# An empty environment and a network with only loopback. Each check makes a home of its own.
unshare --map-root-user --net env -i PATH="$path" sh -c 'ip link set lo up && python -B check.py'
