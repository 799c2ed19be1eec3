#!/usr/bin/env bash
# Installs warpomp from a copy of this checkout, by `cargo install --git` and by the archive. Then
# it deletes the build artifacts, and has each installation build and run the demo, before and
# after it is moved and its cache is deleted.
# usage: test-install.sh TARGET_DIR
set -euo pipefail

target_dir=$(realpath "$1")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
name=warpomp-install-test-$$
copy=$work/$name
remove_cargo_clone() { rm -rf "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/"$name"-*; }
trap 'rm -rf "$work"; remove_cargo_clone' EXIT

mkdir -p "$copy" "$work/build/release" "$work/unpacked here"
tar --create --exclude=./.git --exclude=./target . | tar --extract --directory "$copy"
git -C "$copy" init --quiet
git -C "$copy" add --all
git -C "$copy" -c user.name=test -c user.email=test@localhost commit --quiet --message test

# Only the third-party crates are reused. Cargo would treat ours as fresh too, so their fingerprints are deleted.
cp -a "$target_dir"/release/{.fingerprint,build,deps} "$work/build/release"
cp -a "$target_dir/embedded" "$work/build"
find "$work/build" -name 'warpomp*' -prune -exec rm -r {} +
cargo install --quiet --locked --git "file://$copy" --root "$work/cargo" --target-dir "$work/build"
archive=$("$copy/scripts/dist.sh" "$work/cargo/bin/warpomp" "$work/dist")
tar --extract --file "$archive" --strip-components=1 --directory "$work/unpacked here"
rm -rf "$copy" "$work/build" "$work/dist"
remove_cargo_clone

cd "$work"
cp -r "unpacked here/share/doc/warpomp/examples" .
passed=0
for prefix in cargo "unpacked here"; do
    (
        export PATH=$work/$prefix/bin:/usr/bin:/bin:$PATH XDG_CACHE_HOME=$work/$prefix/cache
        warpomp-cc -O2 examples/jacobi/jacobi.c -lm -o jacobi
        warpomp inspect --json jacobi | grep '"runtime": "warpomp '
        warpomp run ./jacobi
        # The archive's CMake package is found through PATH alone.
        [ "$prefix" != cargo ] || export warpomp_DIR=$(warpomp cmake-dir)
        CC=warpomp-cc cmake -S examples/cmake -B "$prefix/example" >/dev/null
    )
    # The program holds the host runtime, and refers to neither the installation nor its cache.
    nm --dynamic --defined-only jacobi | grep __tgt_target_kernel
    if readelf --dynamic jacobi | grep -F -e libomptarget -e "$work"; then exit 1; fi
    rm -r "$prefix/cache"
    mv "$prefix" moved
    (
        export PATH=$work/moved/bin:/usr/bin:/bin:$PATH XDG_CACHE_HOME=$work/moved/cache
        warpomp run ./jacobi
        warpomp-cc -O2 examples/jacobi/jacobi.c -lm -o jacobi
    )
    rm -r moved jacobi
    passed=$((passed + 1))
done
echo "install: $passed passed, 0 failed"
