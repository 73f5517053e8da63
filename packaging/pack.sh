#!/bin/sh
# Packs a built program as an archive, a Python wheel and npm packages. It publishes nothing.
# It needs npm, Python's `wheel`, and objdump for Linux.
#
#     packaging/pack.sh target/release/loopgauge x86_64-unknown-linux-gnu dist
set -eu

program=$1 target=$2
mkdir -p "$3"
out=$(cd "$3" && pwd)
source=$(cd "$(dirname "$0")/.." && pwd)
field() { sed -n "s/^$1 = \"\(.*\)\"$/\1/p" "$source/Cargo.toml"; }
version=$(field version) summary=$(field description)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

case $target in
x86_64-*) cpu=x64 ;;
*) cpu=arm64 ;;
esac
case $target in
x86_64-apple-darwin) os=darwin libc='' platform=macosx_11_0_x86_64 ;;
aarch64-apple-darwin) os=darwin libc='' platform=macosx_11_0_arm64 ;;
*-linux-gnu)
    glibc=$(objdump -T "$program" | sed -n 's/.*GLIBC_2\.\([0-9]*\).*/\1/p' | sort -n | tail -1)
    if [ "$glibc" -gt 35 ]; then
        echo "$program needs glibc 2.$glibc, and Ubuntu 22.04 has 2.35" >&2
        exit 1
    fi
    os=linux libc='"libc": ["glibc"],' platform=manylinux_2_${glibc}_${target%%-*}
    ;;
*) echo "no package is made for $target" >&2 && exit 2 ;;
esac

scripts=$stage/wheel/loopgauge-$version.data/scripts info=$stage/wheel/loopgauge-$version.dist-info
mkdir -p "$scripts" "$info" "$stage/program" "$stage/launcher"
cp "$program" "$scripts/loopgauge"
cp "$program" "$stage/program/loopgauge"
cp "$source/packaging/launcher.sh" "$stage/launcher/loopgauge"
chmod 755 "$scripts/loopgauge" "$stage/program/loopgauge" "$stage/launcher/loopgauge"
for folder in "$info" "$stage/program" "$stage/launcher"; do cp "$source/LICENSE" "$folder"; done
cp "$source/README.md" "$stage/launcher"

tar -czf "$out/loopgauge-$version-$target.tar.gz" -C "$stage/program" loopgauge LICENSE

printf 'Wheel-Version: 1.0\nGenerator: loopgauge\nRoot-Is-Purelib: false\nTag: py3-none-%s\n' "$platform" >"$info/WHEEL"
cat - "$source/README.md" >"$info/METADATA" <<END
Metadata-Version: 2.1
Name: loopgauge
Version: $version
Summary: $summary
License: MIT
Description-Content-Type: text/markdown

END
python3 -m wheel pack --dest-dir "$out" "$stage/wheel"

common="\"version\": \"$version\", \"description\": \"$summary\", \"license\": \"MIT\""
cat >"$stage/program/package.json" <<END
{ "name": "loopgauge-$os-$cpu", $common, "os": ["$os"], "cpu": ["$cpu"], $libc "preferUnplugged": true }
END
cat >"$stage/launcher/package.json" <<END
{
  "name": "loopgauge", $common, "bin": { "loopgauge": "loopgauge" }, "os": ["linux", "darwin"],
  "optionalDependencies": {
    "loopgauge-linux-x64": "$version", "loopgauge-linux-arm64": "$version",
    "loopgauge-darwin-x64": "$version", "loopgauge-darwin-arm64": "$version"
  }
}
END
npm pack --loglevel=error --pack-destination "$out" "$stage/program" "$stage/launcher"
