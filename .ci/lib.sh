# shellcheck shell=bash
# Installs what the checks need. Each function may be called again.

tools=${CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/evidence-ci}

# debian PACKAGE...
debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

# conda NAME PACKAGE...: installs from conda-forge into $tools/NAME.
conda() {
  local prefix=$tools/$1
  shift
  [ -d "$prefix/bin" ] || micromamba create -q -y -p "$prefix" -c conda-forge "$@"
}

# An S3 server for the tests to start, which WEED then names.
seaweed() {
  debian curl
  [ -z "${WEED:-}" ] || return 0
  # The tests turn off what this version listens on by default. Read a newer one's flags first.
  conda seaweedfs seaweedfs=4.18
  export WEED=$tools/seaweedfs/bin/weed
}

# The three coding agents, in .ci/agents/node_modules.
coding_agents() {
  conda agents python=3.11 nodejs=24
  PATH=$tools/agents/bin:$PATH npm ci --prefix .ci/agents --no-audit --no-fund
}

# Node, and a Python that has the agent frameworks, in $tools/frameworks.
frameworks() {
  conda frameworks python=3.11 uv nodejs=24
  "$tools/frameworks/bin/uv" pip install --quiet --compile-bytecode --python "$tools/frameworks/bin/python" \
    -r .ci/frameworks/requirements.txt
}

# Rust's WebAssembly target. If rustup's toolchain lacks it, WASM_TOOLCHAIN names one that has it.
wasm() {
  [ -z "${WASM_TOOLCHAIN:-}" ] || return 0
  [ ! -d "$(rustc --print target-libdir --target wasm32-unknown-unknown)" ] || return 0
  conda wasm rust=1.96 rust-std-wasm32-unknown-unknown=1.96
  export WASM_TOOLCHAIN=$tools/wasm
}
