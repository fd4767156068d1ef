#!/usr/bin/env bash
# Holds timestamps against OpenSSL, and checkpoints and proofs against Go's checksum database code.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian openssl jq shellcheck golang-go golang-golang-x-mod-dev

cargo test -p evidence-cli --test it timestamping -- --ignored
shellcheck crates/timestamp/tests/tokens/make.sh

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export GO111MODULE=off GOPATH=/usr/share/gocode KOLO_HOME=$scratch/home
[ -z "$(gofmt -d .ci/sumdb | tee /dev/stderr)" ]
go vet .ci/sumdb/main.go
go build -o "$scratch/sumdb" .ci/sumdb/main.go
PATH=$(cargo metadata --no-deps --format-version 1 | jq -r .target_directory)/debug:$PATH
cd "$scratch"

mkdir "$KOLO_HOME"
key=$(kurahi evidence key show --json | jq -r .publicKey)
for job in {1..9}; do
  printf '{"type":"job.start","agent":"a","jobId":"%s"}\n{"type":"job.end","status":"succeeded"}\n' "$job" |
    kurahi evidence record --out "job-$job" >/dev/null
  ./sumdb "$key" inclusion "job-$job/audit-proof/job-end.tlog-proof"
  kurahi audit checkpoint >"$job.txt"
  for old in $(seq "$job"); do
    kurahi audit prove "$old.txt" "$job.txt" >proof.txt
    ./sumdb "$key" consistency "$old.txt" "$job.txt" proof.txt
  done
done

# After a rotation a checkpoint has two signatures, and either key alone must do.
new_key=$(kurahi evidence key rotate --json 2>/dev/null | jq -r .publicKey)
kurahi evidence export 1 --out rotated >/dev/null
./sumdb "$key" inclusion rotated/audit-proof/job-end.tlog-proof
./sumdb "$new_key" inclusion rotated/audit-proof/job-end.tlog-proof

# The checker itself must be able to fail.
if ./sumdb "$new_key" inclusion job-1/audit-proof/job-end.tlog-proof 2>/dev/null ||
  ./sumdb "$key" consistency 3.txt 9.txt proof.txt 2>/dev/null; then
  echo "the checker accepted a wrong key or proof" >&2
  exit 1
fi
echo "Go's sumdb accepts our checkpoints and proofs"
