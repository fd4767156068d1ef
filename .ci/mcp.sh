#!/usr/bin/env bash
# Drives the official MCP clients and servers through the proxy, and runs the manual's Python program.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian procps
command -v npm >/dev/null || debian nodejs npm
conda python-lint ruff mypy

cargo build --locked -p evidence-cli
bin=$(realpath "${CARGO_TARGET_DIR:-target}/debug")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

(cd crates/mcp-proxy/e2e && npm ci --no-audit --no-fund && npm run lint && KURAHI=$bin/kurahi npm test)

program=docs/record_turns.py
python=$tools/python-lint/bin
"$python/ruff" check --no-cache "$program"
"$python/ruff" format --no-cache --check --line-length 100 "$program"
"$python/mypy" --strict --cache-dir "$scratch/mypy" "$program"
export KOLO_HOME=$scratch/home PATH=$bin:$PATH
"$python/python" "$program"
kurahi evidence verify "$KOLO_HOME"/evidence/*
