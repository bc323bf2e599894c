#!/usr/bin/env bash
# Builds gpbench for aarch64 in build/arm and runs pytest on it under qemu-user, with this script's arguments.
# It runs on Debian and needs no root: Debian's arm64 Python is unpacked there, not installed.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=${PYTHON:-python3}
arm=$PWD/build/arm
root=$arm/root

for program in aarch64-linux-gnu-gcc qemu-aarch64; do
    command -v "$program" >/dev/null && continue
    echo "$program is missing; run apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" >&2
    exit 1
done

unpack_python() {
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o Dir::State="$arm/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$arm/apt")
    mkdir -p "$arm"/apt/{lists,archives}/partial "$root"
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends python3 libpython3-dev libstdc++6
    for package in "$arm"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
    touch "$root/.unpacked"
}

install_dependencies() {
    rm -rf "$arm/site"
    "$python" -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
        "$python" -m pip install --quiet --no-compile --no-warn-conflicts --target "$arm/site" --only-binary :all: \
            --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --python-version "$version" \
            --requirement /dev/stdin pytest
    touch "$arm/site/.installed"
}

[ -e "$root/.unpacked" ] || unpack_python
version=$(readlink "$root/usr/bin/python3")
version=${version#python}
[ "$arm/site/.installed" -nt pyproject.toml ] || install_dependencies

CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
    CPPFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include" \
    SETUPTOOLS_EXT_SUFFIX=".cpython-${version/./}-aarch64-linux-gnu.so" \
    "$python" setup.py --quiet egg_info --egg-base build/arm build --build-base build/arm --build-lib build/arm/lib
"$python" tests/ports/vector_code.py aarch64-linux-gnu-objdump build/arm/lib

# The emulated Python takes this script for its executable, so the processes that it starts are emulated too.
cat >"$arm/python" <<END
#!/bin/sh
export PYTHONHOME="$root/usr"
exec qemu-aarch64 -cpu neoverse-n1 -L "$root" -0 "\$0" "$root/usr/bin/python3" -s "\$@"
END
chmod +x "$arm/python"

export PYTHONPATH=$arm/lib:$arm/site
exec "$arm/python" -P -m pytest "$@"
