# What the scripts in this folder share. They need Python 3.11, micromamba and apt.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.ci/tools
mkdir -p "$tools"
export REFLECTFB_SHARED=${REFLECTFB_SHARED:-$PWD/../shared}
export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
# Many tests start Python, which would otherwise compile the project each time.
unset PYTHONDONTWRITEBYTECODE
supported=(3.11 3.12 3.13 3.14)
free_threaded=3.14t
# A seeded test draws other cases under another Hypothesis.
pinned=(hypothesis==6.177.3 mypy==2.5.0)

step() { printf '\n=== %s (at %d s)\n' "$*" "$SECONDS"; }

# conda_env NAME ARGUMENT...: makes .ci/tools/NAME, unless it is there.
conda_env() { [ -d "$tools/$1" ] || micromamba create -q -y -p "$tools/$1" -c conda-forge "${@:2}"; }

# conda_python VERSION: makes .ci/tools/pythonVERSION. One that ends in "t" is free-threaded.
conda_python() {
    local package=python
    [[ $1 != *t ]] || package=python-freethreading
    conda_env "python$1" "$package=${1%t}" pip
}

apt_install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    # What these packages recommend would add daemons to the machine and upgrade its init system.
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

install_judges() {
    apt_install g++ chromium
    conda_env flatc flatbuffers=25.12.19
    command -v npm >/dev/null || apt_install npm
    npm install --silent --prefix "$tools/node" --no-save --no-package-lock --no-audit --no-fund \
        flatbuffers@25.9.23 typescript@5.9.3
    export REFLECTFB_REQUIRE_JUDGES=1
}

# copy_project FOLDER: the tracked files, so that a build there leaves this checkout alone.
copy_project() {
    rm -rf "$1"
    mkdir -p "$1/.ci"
    git ls-files -z | xargs -0 cp --parents -t "$1"
    ln -s "$tools" "$1/.ci/tools"
}

# compile_engine SUFFIX COMPILER...: builds each C module below the current folder, as setup.py does.
compile_engine() {
    local folder name
    for folder in reflectfb/_engine/c/ reflectfb/_engine/c/*/; do
        name=$(basename "$folder")
        [ "$name" = c ] && name=_native || name=_native_$name
        "${@:2}" -shared -Wall -Wextra -Wno-cast-function-type -Werror "$folder"*.c \
            -o "reflectfb/_engine/$name$1"
    done
}

# zig is a C compiler for every target, and for old versions of glibc.
install_zig() {
    [ -d "$tools/zig" ] || python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install -q ziglang auditwheel patchelf build
    zig_cc=("$tools/zig/bin/python" -m ziglang cc)
}
