#!/usr/bin/env bash
# Builds the offline verifier, lints the pages' scripts and styles, and opens the pages in Chromium
# and Firefox.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian chromium faketime firefox-esr openssl
command -v npm >/dev/null || debian nodejs npm
wasm

cargo build --locked -p evidence-cli
cargo xtask web-verifier

cd crates/web-verifier
npm ci --no-audit --no-fund
npm run lint
# That rule asks for an order of selectors that would scatter the rules of each component.
biome=$PWD/node_modules/.bin/biome
(cd .. && "$biome" lint --error-on-warnings --skip=style/noDescendingSpecificity page/src http/src)
(cd ../report && "$biome" lint --error-on-warnings --skip=style/noDescendingSpecificity src)
npm test
