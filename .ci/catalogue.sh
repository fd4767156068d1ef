#!/usr/bin/env bash
# Runs the docs' DuckDB query on a catalogue in a folder, and on one in a real S3 server on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

seaweed
conda duckdb python=3.11 uv
# This copy of httpfs has DuckDB's signature, which DuckDB checks as it loads it.
"$tools/duckdb/bin/uv" pip install --quiet --python "$tools/duckdb/bin/python" \
  duckdb-cli==1.5.5 duckdb-extension-httpfs==1.5.5
HTTPFS=$(find "$tools/duckdb" -name httpfs.duckdb_extension)

HTTPFS=$HTTPFS DUCKDB=$tools/duckdb/bin/duckdb \
  cargo test --locked -p evidence-cli --test it catalogue:: -- --ignored
