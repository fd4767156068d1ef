#!/usr/bin/env bash
# The archive against a real S3 server, which the tests start on loopback; and a build without it.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian curl
if [ -z "${WEED:-}" ]; then
  # The tests turn off what this version listens on by default. Read a newer one's flags first.
  conda seaweedfs seaweedfs=4.18
  export WEED=$tools/seaweedfs/bin/weed
fi

cargo test --locked -p evidence-cli --test it archive_s3 -- --ignored
cargo clippy --locked -p evidence-cli --all-targets --no-default-features -- -D warnings
