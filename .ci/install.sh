#!/usr/bin/env bash
# Installs the project as a stranger would, away from this checkout, and runs the main job with each result.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian python3-venv
wasm

repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export KOLO_HOME=$scratch/home

main_job() {
  "$1" evidence record "$repository/testdata/example-job.jsonl" --out "$scratch/$2.zip"
}

# From the files of a release. The `dev` profile only saves time.
cargo xtask dist --profile dev --out "$scratch/dist"
(cd "$scratch/dist" && sha256sum --check --strict SHA256SUMS)
grep -q verifier.html "$scratch/dist/SHA256SUMS"

python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check --no-index --find-links "$scratch/dist" kurahi
main_job "$scratch/venv/bin/kurahi" wheel

mkdir "$scratch/archive"
tar -xzf "$scratch"/dist/*.tar.gz -C "$scratch/archive" --strip-components 1
(
  cd "$scratch/archive"
  cmp kurahi ../venv/bin/kurahi
  ./kurahi evidence verify ../wheel.zip
  ./kurahi evidence record testdata/example-job.jsonl --out ../archive.zip
  bash -c 'source completions/kurahi.bash && complete -p kurahi'
  for licence in LICENSE-APACHE LICENSE-MIT THIRD-PARTY-NOTICES.txt RUST-NOTICES.html; do
    cmp "$licence" ../venv/lib/*/site-packages/kurahi-*.dist-info/licenses/"$licence"
  done
  # This crate's licence demands that its notice is passed on.
  grep -q '^object_store .*, NOTICE.txt$' THIRD-PARTY-NOTICES.txt
)

# From git. `--debug` only saves time.
(cd "$scratch" && cargo install --quiet --locked --debug --git "file://$repository" --root installed evidence-cli)
main_job "$scratch/installed/bin/kurahi" installed

# From the packages, each standing in for its release on crates.io.
export CARGO_TARGET_DIR=$scratch/target CARGO_PROFILE_DEV_DEBUG=false
cargo package --quiet --workspace --allow-dirty
mkdir -p "$scratch/.cargo" "$scratch/crates"
echo '[patch.crates-io]' >"$scratch/.cargo/config.toml"
for package in "$CARGO_TARGET_DIR"/package/evidence-*.crate; do
  tar -xzf "$package" -C "$scratch/crates"
  folder=$(basename "$package" .crate)
  echo "${folder%-*} = { path = 'crates/$folder' }" >>"$scratch/.cargo/config.toml"
done
cd "$scratch"/crates/evidence-cli-*
tree=$(cargo tree --prefix none)
if grep '^evidence-' <<<"$tree" | grep -v "($scratch/"; then
  echo "these did not come from our packages" >&2
  exit 1
fi
cargo build --quiet
main_job "$CARGO_TARGET_DIR/debug/kurahi" packaged

# A new project with one dependency.
cd "$scratch"
cargo new --quiet --vcs none auditor
cd auditor
echo 'evidence-verify = "*"' >>Cargo.toml
cp "$repository/crates/verify/examples/verify.rs" src/main.rs
cargo run --quiet -- "$scratch/packaged.zip"
