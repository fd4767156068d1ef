#!/usr/bin/env bash
# The verifier: its suite, its dependencies, its example, its fuzz targets, and real zip tools.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian zip unzip python3 libarchive-tools p7zip-full g++

cargo xtask conformance --check
cargo xtask verifier-deps
cargo test --locked -p evidence-cli --test it large:: -- --ignored
cp Cargo.lock fuzz
cargo fmt --manifest-path fuzz/Cargo.toml --check
cargo clippy --manifest-path fuzz/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}" -- -D warnings

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unzip -q testdata/conformance/pass/honest.zip -d "$scratch/job"
(
  cd "$scratch"
  zip -qr info-zip.zip job
  zip -qr -0 -fz info-zip-64.zip job
  zip -qr - job | cat >info-zip-streamed.zip
  python3 -m zipfile -c python.zip job
  bsdtar -a -cf libarchive.zip -C job .
  7z a -bso0 7-zip.zip job
  if command -v jar >/dev/null; then jar --create --no-manifest --file java.zip job; fi
)
for bundle in "$scratch"/*; do
  echo "${bundle##*/}"
  cargo run -q -p evidence-verify --example verify -- "$bundle"
done
