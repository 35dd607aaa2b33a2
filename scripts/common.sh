# Shared by the set-up scripts, which source it. Everything fetched goes into $deps, which git ignores.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=${SILT_DEPS:-$root/.deps}
mkdir -p "$deps/downloads"

say() { echo "silt: $*" >&2; }
die() { say "$@"; exit 1; }

# locked NAME COMMAND...: runs the command while no other script holds the lock called NAME.
locked() {
    (
        flock 9
        "${@:2}"
    ) 9>"$deps/.$1.lock"
}

# verify FILE SHA256: deletes the file and fails unless it has that digest.
verify() {
    echo "$2  $1" | sha256sum --check --status && return
    rm -f "$1"
    die "$(basename "$1") does not have the SHA-256 that is pinned for it"
}

# conda_create FOLDER PACKAGE...: installs packages from conda-forge, and from no other channel.
conda_create() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "this needs packages from conda-forge: install micromamba, then run it again"
    "$conda" create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
}

make_venv() { [ -x "$deps/venv/bin/pip" ] || python3 -m venv "$deps/venv"; }

# The pip of the project's own environment. A wheel build hides pip through PYTHONPATH.
venv_pip() {
    unset PYTHONPATH PYTHONNOUSERSITE
    locked venv make_venv
    "$deps/venv/bin/pip" --quiet --disable-pip-version-check "$@"
}
