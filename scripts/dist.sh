#!/usr/bin/env bash
# Packs a relocatable archive that needs no Rust, and prints its path.
# usage: dist.sh WARPOMP OUTPUT_DIRECTORY
set -euo pipefail

warpomp=$1
checkout=$(dirname "$0")/..
name=$("$warpomp" --version | tr ' ' -)-$(uname -m)-linux
root=$2/$name

rm -rf "$root"
mkdir -p "$root"/{bin,lib/cmake/warpomp} \
    "$root"/share/{doc/warpomp,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
cp "$warpomp" "$warpomp"-{cc,cxx,fc} "$root/bin"
cp "$checkout/cmake/warpompConfig.cmake" "$root/lib/cmake/warpomp"
cp -r "$checkout"/{README.md,LICENSE,docs,examples} "$root/share/doc/warpomp"
"$warpomp" completions bash >"$root/share/bash-completion/completions/warpomp"
"$warpomp" completions zsh >"$root/share/zsh/site-functions/_warpomp"
"$warpomp" completions fish >"$root/share/fish/vendor_completions.d/warpomp.fish"
tar --create --gzip --owner=0 --group=0 --file "$root.tar.gz" --directory "$2" "$name"
rm -r "$root"
echo "$root.tar.gz"
