#!/bin/sh
# Usage: fetch.sh FOLDER
# Fills FOLDER with qemu, Debian's Python for 64-bit ARM and the pinned ARM wheels, and makes FOLDER/python, which
# runs this checkout on them. Needs uv, and Debian 12 or later on x86-64. It installs nothing, and needs no root.
set -eu
checkout=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)

# Runs apt-get for one architecture, with the system's sources and a state of its own, in which nothing is installed.
private_apt() {
    architecture=$1
    shift
    state=$folder/apt/$architecture
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    touch "$state/status"
    apt-get -qq -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@"
}

# Usage: unpack ARCHITECTURE PACKAGE... Unpacks the packages and their dependencies into FOLDER/ARCHITECTURE.
unpack() {
    architecture=$1
    shift
    [ -d "$folder/$architecture" ] && return
    private_apt "$architecture" update
    private_apt "$architecture" install --download-only --no-install-recommends "$@"
    partial=$folder/$architecture.partial
    rm -rf "$partial"
    mkdir -p "$partial/usr/lib"
    ln -s usr/lib "$partial/lib" # as on an installed system
    for package in "$folder/apt/$architecture"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$partial"
    done
    mv "$partial" "$folder/$architecture"
}

unpack amd64 qemu-user-static
unpack arm64 python3 libstdc++6

# onnxruntime crashes on import if /proc/cpuinfo describes the host. qemu prefers a file under its -L folder.
mkdir -p "$folder/arm64/proc"
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf 'processor\t: %s\nBogoMIPS\t: 108.00\nFeatures\t: fp asimd evtstrm crc32 cpuid\n' "$core"
    printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
done >"$folder/arm64/proc/cpuinfo"

version=$(basename "$(readlink "$folder/arm64/usr/bin/python3")")
rm -rf "$folder/wheels"
"${UV:-uv}" pip install --quiet --target "$folder/wheels" --only-binary :all: \
    --python-version "${version#python}" --python-platform aarch64-manylinux_2_36 \
    --requirements "$checkout/pyproject.toml" --constraints "$checkout/deploy/constraints.txt"
# Only for the package's metadata. The code is read from the checkout, which comes first on the path below.
"${UV:-uv}" pip install --quiet --target "$folder/wheels" --no-deps --editable "$checkout"

cat >"$folder/python" <<SCRIPT
#!/bin/sh
export PYTHONHOME='$folder/arm64/usr' PYTHONPATH='$checkout:$folder/wheels' PYTHONNOUSERSITE=1
exec '$folder/amd64/usr/bin/qemu-aarch64-static' -cpu cortex-a72 -L '$folder/arm64' '$folder/arm64/usr/bin/python3' "\$@"
SCRIPT
chmod +x "$folder/python"
