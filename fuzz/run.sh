#!/usr/bin/env bash
# fuzz/run.sh SECONDS [TARGET...]: fuzzes each target, or all of them, for that long.
# It needs `cargo install --locked cargo-fuzz`, a C++ compiler and unzip.
# Real traces, transcripts or scripts that you put in fuzz/corpus/TARGET are used too.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET...]}
shift
data=../testdata

# Prints the files of a pack as the target `pack` reads them.
unpacked() {
  for name in $(unzip -Z1 "$1"); do
    echo "$name"
    unzip -p "$1" "$name"
    printf '\n----\n'
  done
}

# seed TARGET FOLDER
seed() {
  case $1 in
    canonical) cat "$data"/released/*/bundles/*/events.jsonl | split -l 1 - "$2/event-" ;;
    catalogue) find "$data/released" -path '*/catalogue/*' -type f -exec gzip -dcf {} + >"$2/rows" ;;
    container) cp "$data"/conformance/{pass,fail}/*.zip "$2" ;;
    contents)
      for file in manifest.json events.jsonl audit-slice.jsonl snapshots/index.json; do
        cat "$data/released/0.1.0/bundles/example/$file" && printf '\0'
      done >"$2/example"
      ;;
    pack) for pack in "$data"/conformance/packs/*.zip; do unpacked "$pack" >"$2/$(basename "$pack" .zip)"; done ;;
    proofs) cp "$data"/released/0.1.0/{*.txt,bundles/example/audit-proof/*} "$2" ;;
    redact) cat ../crates/redact/tests/it/*.txt | sed 's/^/@/; s/‹[^›]*›/§/' | split -l 1 -a 3 - "$2/case-" ;;
    script) cp "$data"/*-job.jsonl "$2" ;;
    *) cp "seeds/$1"/* "$2" ;;
  esac
}

# The workspace's own versions of every crate. cargo-fuzz needs the flags of a nightly compiler.
cp ../Cargo.lock .
export RUSTC_BOOTSTRAP=1 LC_ALL=C.UTF-8
[ $# -gt 0 ] || mapfile -t all < <(cargo fuzz list)
for target in "$@" "${all[@]}"; do
  mkdir -p "corpus/$target"
  seed "$target" "corpus/$target"
  # There is no unsafe code for a sanitizer to watch.
  cargo fuzz run --sanitizer none --codegen-units 16 "$target" -- -max_total_time="$seconds" -timeout=25
done
