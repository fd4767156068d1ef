#!/usr/bin/env bash
# Type-checks and lints the binary, and so every crate that it links, for Windows and macOS.
# Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

windows=x86_64-pc-windows-msvc
macos=aarch64-apple-darwin
conda platforms rust=1.96 "rust-std-$windows=1.96" "rust-std-$macos=1.96"
export PATH=$tools/platforms/bin:$PATH CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/platforms

# The C in SQLite and ring needs each system's own headers, and a check does not use its objects.
# So SQLite is told that its library exists, and the build script of ring is skipped.
export LIBSQLITE3_SYS_USE_PKG_CONFIG=1 SQLITE3_LIB_DIR=. SQLITE3_NO_PKG_CONFIG=1
ring=ring_core_0_17_14_

for target in $windows $macos; do
  cargo clippy --locked -p evidence-cli --target "$target" \
    --config "target.$target.$ring.rustc-link-lib=[]" -- -D warnings
done
