#!/usr/bin/env bash
# The archive against a real S3 server, which the tests start on loopback; and a build without it.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

seaweed

cargo test --locked -p evidence-cli --test it archive_s3 -- --ignored
cargo clippy --locked -p evidence-cli --all-targets --no-default-features -- -D warnings
