#!/usr/bin/env bash
# Builds the tests and the benchmark, and packs them for a GPU node that has no compilers.
#
# usage: pack.sh WARPOMP OUTPUT_DIR [BUNDLE..]
set -euo pipefail

WARPOMP_BIN=$(realpath "$1")
export WARPOMP_BIN
mkdir -p "$2"
out=$(realpath "$2")
shift 2
[ $# != 0 ] || set -- tests bench-common bench-heap-streaming bench-languages

here=$(dirname "$(realpath "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}/warpomp
max_archive_bytes=$((50 * 1024 * 1024))
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Every bundle unpacks into one directory, so that several can share it.
create_part_dir() { mkdir -p "$work/$1/warpomp-gpu/$2" && echo "$work/$1/warpomp-gpu/$2"; }

# A part is an xz stream of tar entries with no end mark, so that parts can be joined into an archive.
# Compressing LLVM takes a minute, so each part is kept under the digest of its content.
compress_part() {
    tar -C "$work/$1" -c -b 1 --sort=name --mtime=@0 --owner=0 --group=0 warpomp-gpu | head -c -1024 >"$work/$1.tar"
    local cached_part
    cached_part=$out/parts/$1-$(sha256sum <"$work/$1.tar" | cut -c -16).xz
    if [ ! -e "$cached_part" ]; then
        mkdir -p "$out/parts"
        xz -T0 --block-size=64MiB <"$work/$1.tar" >"$work/$1.xz"
        rm -f "$out/parts/$1"-????????????????.xz
        mv "$work/$1.xz" "$cached_part"
    fi
    echo "$cached_part"
}

# copy_dependencies DIRECTORY FILE..: copies what the files load and no part has yet. glibc must be the node's own.
copy_dependencies() {
    LD_LIBRARY_PATH=$(create_part_dir llvm-22 lib):$(create_part_dir llvm-19 lib) ldd "${@:2}" |
        awk -v ours="$work" '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ && !index($0, ours) { print $3 }' |
        sort -u | xargs -r cp -L -t "$1"
}

# Debian's libomptarget 22 loads all of LLVM; the one beside the baseline runtime is self-contained.
copy_host_libraries_22() {
    local lib
    lib=$(create_part_dir llvm-22 lib)
    cp "$data"/baselines/llvm-22/{libomptarget.so.22.1,libomp.so,libffi-*,libzstd-*} "$lib"
    ln -s libomp.so "$lib/libomp.so.5"
    copy_dependencies "$lib" "$lib/libomptarget.so.22.1"
}

copy_host_libraries_19() {
    local lib unused
    lib=$(create_part_dir llvm-19 lib)
    cp "$data/llvm-19/lib/libomptarget.so.19.1" "$lib"
    copy_dependencies "$lib" "$lib/libomptarget.so.19.1"
    # LLVM loads a theorem prover and Unicode tables that offloading never reaches. They would not fit.
    for unused in "$lib"/libz3.so.* "$lib"/libicudata.so.*; do
        nm -D --defined-only "$unused" | awk '$3 ~ /^(Z3_|icu)/ { print "void " $3 "(void) { __builtin_trap(); }" }' >"$work/stub.c"
        cc -shared -fPIC "$work/stub.c" -o "$unused"
    done
}

export_benchmark() {
    cargo bench --quiet --package warpomp-bench --bench compare -- ${ARCH:+--arch "$ARCH"} --export "$@"
}

cp "$WARPOMP_BIN" "$(create_part_dir command .)/warpomp"
cp "$here/run.sh" "$(create_part_dir command .)"
copy_host_libraries_22
copy_host_libraries_19

for bundle; do
    programs=$(create_part_dir "$bundle" "bundles/$bundle")
    parts=(command llvm-22 llvm-19 "$bundle")
    case $bundle in
    tests)
        parts=(command llvm-22 tests)
        export WARPOMP_EXPORT=$programs
        cargo test --quiet --release --package warpomp-conformance --test programs -- gpu
        cargo test --quiet --release --package warpomp-harness
        ;;
    bench-common) export_benchmark "$programs" --language c common ;;
    bench-heap-streaming) export_benchmark "$programs" --language c heap-bound streaming host-bound ;;
    bench-languages) export_benchmark "$programs" --language c++,fortran ;;
    *) echo "$0: there is no bundle called '$bundle'" >&2 && exit 2 ;;
    esac
    mapfile -t executables < <(find "$programs" -maxdepth 1 -type f -executable)
    copy_dependencies "$(create_part_dir "$bundle" lib)" "${executables[@]}"

    archive=$out/warpomp-gpu-$bundle.tar.xz
    for name in "${parts[@]}"; do cat "$(compress_part "$name")"; done >"$archive"
    head -c 1024 /dev/zero | xz >>"$archive"
    size=$(stat -c %s "$archive")
    [ "$size" -lt $max_archive_bytes ] || { echo "$0: $archive has $size bytes, over the limit of 50 MiB" >&2 && exit 1; }
    echo "$archive: $((size / 1024 / 1024)) MiB"
done
echo "On the GPU node: tar xf BUNDLE.tar.xz && warpomp-gpu/run.sh"
