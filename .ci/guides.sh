#!/usr/bin/env bash
# Checks the links of every Markdown page, and runs the commands that the pages show.
# Arguments name the pages to check; the default is all of them.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/lib.sh

debian curl git iproute2 jq
conda python-lint ruff mypy
coding_agents
frameworks

cargo build --locked -p evidence-cli
bin=$(realpath "${CARGO_TARGET_DIR:-target}/debug")

"$tools/python-lint/bin/ruff" check --no-cache .ci/guides
"$tools/python-lint/bin/ruff" format --no-cache --check --line-length 100 .ci/guides
MYPYPATH=.ci/agents "$tools/python-lint/bin/mypy" --strict --cache-dir "$tools/agents/mypy" .ci/guides

[ $# -gt 0 ] || mapfile -t pages < <(git ls-files '*.md')
# An empty environment and a network with only loopback. Each page gets a home of its own.
unshare --map-root-user --net env -i \
  PATH="$bin:$PWD/.ci/guides/bin:$tools/frameworks/bin:$(rustc --print sysroot)/bin:/usr/bin:/usr/sbin:/bin" \
  CARGO_HOME="${CARGO_HOME:-$HOME/.cargo}" CARGO_NET_OFFLINE=true CARGO_TARGET_DIR="$tools/guides-target" \
  sh -c 'ip link set lo up && python -B .ci/guides/test_check.py && python -B .ci/guides/check.py "$@"' \
  sh "$@" "${pages[@]}"
