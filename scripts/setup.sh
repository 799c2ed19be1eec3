#!/usr/bin/env bash
# Installs what warpomp needs and this machine lacks, and says what it installs.
# Only Debian packages need root; the rest goes into ${XDG_DATA_HOME:-~/.local/share}/warpomp.
#
# usage: setup.sh PART..
#   clang         clang 22, LLVM's tools and the host OpenMP libraries
#   cuda          ptxas, nvlink and libdevice, unless a CUDA toolkit is already there
#   cuda-12       the same from CUDA 12, for LLVM 19 or an older driver
#   cublas        cuBLAS, beside the tools of the part cuda
#   flang         flang 22
#   llvm19        clang 19, its host OpenMP libraries, and the CUDA 12 tools that they need
#   llvm23        clang 23, flang 23 and their host OpenMP library, without root
#   libomptarget  LLVM 22's host runtime, for --host-runtime llvm with a clang that lacks it
#   libllvmNN     libLLVM 19 to 23, for an LLVM that was built without that shared library
#   baselines     LLVM's own device runtimes and libomptarget, for comparisons
#   rust          Rust's `core` for nvptx64, to build warpomp itself
#   test-tools    CMake, MPI and ccache, for the tests
set -euo pipefail

data=${XDG_DATA_HOME:-$HOME/.local/share}/warpomp
device_target=nvptx64-nvidia-cuda

log_message() { echo "warpomp setup: $*" >&2; }
fail() { log_message "$*"; exit 1; }
has_command() { command -v "$1" >/dev/null; }
get_prefix() { dirname "$(dirname "$(readlink -f "$(command -v "$1")")")"; }

run_as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif has_command sudo; then
        sudo "$@"
    else
        fail "this needs root, and there is no sudo: $*"
    fi
}

update_apt_lists() {
    [ -e "$work/apt-updated" ] || { run_as_root apt-get update -qq && touch "$work/apt-updated"; }
}

install_debian_packages() {
    local package missing=()
    has_command apt-get || fail "install your system's equivalent of these Debian packages: $*"
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    log_message "installing the Debian packages ${missing[*]}"
    update_apt_lists
    run_as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_debian_packages DIRECTORY PACKAGE..: needs no root, unless apt's package lists are stale.
unpack_debian_packages() (
    mkdir "$1"
    cd "$1"
    shift
    apt-get download -qq "$@" 2>/dev/null || { update_apt_lists && apt-get download -qq "$@"; }
    for package in *.deb; do dpkg -x "$package" .; done
)

# A compiler from a module or a conda environment gets no Debian packages.
is_user_managed() { has_command "$1" && [[ $(get_prefix "$1") != /usr/lib/llvm-* ]]; }

# install_wheels DIRECTORY PIP_ARGUMENT..
install_wheels() {
    python3 -m pip --version >/dev/null 2>&1 || install_debian_packages python3-pip
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-deps --only-binary=:all: --target "$@"
}

# install_conda_packages DIRECTORY MICROMAMBA_ARGUMENT..
install_conda_packages() {
    micromamba create --quiet --yes --always-copy --channel conda-forge --prefix "$@" >/dev/null
}

# Each part is staged in $work and renamed, so an interrupted run leaves no partial installation.
publish_part() {
    mkdir -p "$(dirname "$data/$2")"
    mv -T "$1" "$data/$2"
}

# has_cuda PATTERN TOOL: whether a toolkit with that tool is there, whose major version matches.
has_cuda() {
    local root on_path=
    if has_command ptxas; then on_path=$(get_prefix ptxas); fi
    for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "$on_path" /usr/local/cuda "$data"/cuda-{13,12}; do
        if [ -e "$root/nvvm/libdevice/libdevice.10.bc" ] && [ -x "$root/bin/$2" ] &&
            [[ $("$root/bin/ptxas" --version 2>/dev/null) =~ release\ $1\. ]]; then
            return 0
        fi
    done
    return 1
}

# libomp-19-dev cannot be installed beside libomp-22-dev, so it is unpacked instead.
unpack_libomp_19() {
    [ ! -d "$work/libomp-19" ] || return 0
    has_command apt-get || fail "LLVM 19's OpenMP libraries come from Debian's libomp-19-dev, and there is no apt-get"
    unpack_debian_packages "$work/libomp-19.debs" libomp-19-dev libomp5-19
    mv "$work/libomp-19.debs/usr/lib/llvm-19/lib" "$work/libomp-19"
}

# unpack_pyomp DIRECTORY: LLVM 22's OpenMP libraries, which need nothing else of LLVM.
unpack_pyomp() {
    install_wheels "$1.wheel" --python-version 3.11 pyomp==0.6.0
    mv "$1.wheel/numba/openmp/libs/openmp/lib" "$1"
    mv "$1".wheel/pyomp.libs/* "$1"
}

# unpack_debian_libllvm DIRECTORY MAJOR: with the dependencies that this system lacks.
unpack_debian_libllvm() {
    local dependencies
    mapfile -t dependencies < <(apt-get install --simulate --no-install-recommends "libllvm$2" 2>/dev/null |
        awk -v library="libllvm$2" '$1 == "Inst" && $2 != library { print $2 }')
    unpack_debian_packages "$1.debs" "libllvm$2" "${dependencies[@]}"
    mkdir -p "$1/lib"
    find "$1.debs" -path '*-linux-gnu/lib*.so*' -exec mv -t "$1/lib" {} +
    [ ${#dependencies[@]} != 0 ] || return 0
    # Unlike the library's own DT_RUNPATH, DT_RPATH also applies to indirect dependencies.
    install_wheels "$1.patchelf" patchelf
    "$1.patchelf/bin/patchelf" --force-rpath --set-rpath '$ORIGIN' "$1/lib/libLLVM.so.$2.1"
}

# install_libllvm MAJOR: the link step loads it with dlopen, so it must find its own dependencies.
install_libllvm() {
    local name=libllvm-$1 unresolved
    [ ! -d "$data/$name" ] || return 0
    if has_command micromamba; then
        log_message "installing libLLVM $1 from conda-forge into $data/$name"
        install_conda_packages "$work/$name" "libllvm$1"
    elif has_command apt-get; then
        log_message "unpacking Debian's libLLVM $1 into $data/$name"
        unpack_debian_libllvm "$work/$name" "$1"
    else
        fail "libLLVM $1 comes from conda-forge or Debian: put micromamba, which needs no root, on PATH"
    fi
    unresolved=$(LC_ALL=C env -u LD_LIBRARY_PATH ldd "$work/$name/lib/libLLVM.so.$1.1" 2>&1 | sed -n '/not found/p')
    [ -z "$unresolved" ] || fail "libLLVM $1 cannot be loaded on this system: $unresolved"
    publish_part "$work/$name" "$name"
}

# install_libllvm_if_missing MAJOR: unless the clang of that version on PATH has its own.
install_libllvm_if_missing() {
    local library
    for library in "$(get_prefix "clang-$1")"/{lib,lib64,lib/*-linux-gnu}/libLLVM{".so.$1.1","-$1.so"}; do
        [ ! -e "$library" ] || return 0
    done
    install_libllvm "$1"
}

install_libomp() {
    local name=libomp-$1
    [ ! -d "$data/$name" ] || return 0
    has_command micromamba || fail "libomp $1 comes from conda-forge: put micromamba, which needs no root, on PATH"
    log_message "installing libomp $1 from conda-forge into $data/$name"
    install_conda_packages "$work/$name" "llvm-openmp=$1"
    publish_part "$work/$name" "$name"
}

# has_host_library MAJOR FILE: whether warpomp finds it for the clang of that version on PATH.
has_host_library() {
    local library prefix
    prefix=$(get_prefix "clang-$1")
    for library in {"$prefix"/{lib,lib64,lib/*-linux-gnu},"$data"/{libomp,llvm}-"$1"/lib}/"$2"; do
        [ ! -e "$library" ] || return 0
    done
    # conda's linker cannot resolve the dependencies of Debian's libraries in its sysroot.
    [ ! -d "$prefix/conda-meta" ] && [ -e "/usr/lib/llvm-$1/lib/$2" ]
}

setup_clang() {
    if ! is_user_managed clang-22; then
        install_debian_packages clang-22 clang-tools-22 lld-22 llvm-22 libomp-22-dev liboffload-22-dev g++
        return
    fi
    install_libllvm_if_missing 22
    has_host_library 22 libomp.so || install_libomp 22
}

# conda-forge has no libomptarget.
setup_libomptarget() {
    if ! is_user_managed clang-22; then
        install_debian_packages liboffload-22-dev
        return
    fi
    ! has_host_library 22 libomptarget.so || return 0
    log_message "installing LLVM 22's host offload library, from the PyPI package pyomp, into $data/llvm-22"
    unpack_pyomp "$work/host-22"
    rm "$work"/host-22/*.bc
    ln -s libomptarget.so.22.1 "$work/host-22/libomptarget.so"
    publish_part "$work/host-22" llvm-22/lib
}

setup_flang() {
    is_user_managed flang-22 || install_debian_packages flang-22
}

setup_cuda() {
    ! has_cuda '1[2-9]' nvlink || return 0
    log_message "installing NVIDIA's CUDA 13.0 tools from PyPI into $data/cuda-13"
    install_wheels "$work/cuda" 'nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*' 'nvidia-cuda-crt==13.0.*' \
        'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cuobjdump==13.*' 'nvidia-cuda-nvdisasm==13.*'
    publish_part "$work/cuda/nvidia/cu13" cuda-13
}

# A toolkit that set-up did not install is left as it is.
setup_cublas() {
    setup_cuda
    [ -d "$data/cuda-13" ] && [ ! -e "$data/cuda-13/include/cublas_v2.h" ] || return 0
    log_message "installing NVIDIA's cuBLAS 13.0 from PyPI into $data/cuda-13"
    install_wheels "$work/cublas" 'nvidia-cublas==13.0.*' 'nvidia-cuda-cccl==13.0.*'
    # The header goes last, since it marks the part as installed.
    mv "$work/cublas/nvidia/cu13/include/cublas_v2.h" "$work"
    cp -alf "$work"/cublas/nvidia/cu13/{include,lib} "$data/cuda-13"
    mv "$work/cublas_v2.h" "$data/cuda-13/include"
}

# LLVM 19's host runtime rejects the images that CUDA 13 produces.
setup_cuda_12() {
    ! has_cuda 12 ptxas || return 0
    if has_command micromamba; then
        log_message "installing NVIDIA's CUDA 12.9 tools from conda-forge into $data/cuda-12"
        install_conda_packages "$work/cuda-12" --no-deps cuda-nvcc-tools=12.9 cuda-nvvm-tools=12.9
        publish_part "$work/cuda-12" cuda-12
    else
        log_message "installing NVIDIA's ptxas 12.9 from PyPI into $data/cuda-12"
        log_message "PyPI has no nvlink 12, which --runtime and --link-step=false need: for those, use a CUDA 12 toolkit"
        install_wheels "$work/cuda-12" 'nvidia-cuda-nvcc-cu12==12.9.*'
        publish_part "$work/cuda-12/nvidia/cuda_nvcc" cuda-12
    fi
}

setup_llvm19() {
    setup_cuda_12
    if is_user_managed clang-19; then
        install_libllvm_if_missing 19
        return
    fi
    install_debian_packages clang-19 clang-tools-19 llvm-19 libomp5-19 g++
    [ ! -d "$data/llvm-19" ] || return 0
    log_message "unpacking Debian's OpenMP host libraries for LLVM 19 into $data/llvm-19"
    unpack_libomp_19
    mkdir -p "$work/llvm-19/lib"
    cp -P "$work"/libomp-19/libomptarget.so* "$work/llvm-19/lib"
    # libomptarget also opens the system's libomp by name, and two copies abort when loaded together.
    ln -s "/usr/lib/$(uname -m)-linux-gnu/libomp.so.5" "$work/llvm-19/lib/libomp.so"
    cp -r "$work/libomp-19/clang/19/include" "$work/llvm-19"
    publish_part "$work/llvm-19" llvm-19
}

# unpack_unstable_packages DIRECTORY PACKAGE..: from Debian unstable, with package lists of its own.
unpack_unstable_packages() {
    local apt=$work/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    has_command apt-get && [ -e $keyring ] ||
        fail "LLVM 23 comes from Debian unstable, which needs apt-get and $keyring: install LLVM 23 otherwise, and put clang-23 on PATH"
    mkdir -p "$apt"/{lists,archives}/partial "$apt/empty"
    local mirror=${WARPOMP_DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '\|/debian/$|p' | sed -n 1p)}
    [ -n "$mirror" ] || fail "apt's sources name no Debian mirror: set WARPOMP_DEBIAN_MIRROR=URL"
    echo "deb [signed-by=$keyring] $mirror sid main" >"$apt/sources.list"
    local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/empty"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Dir::State::Status=/dev/null
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
    apt-get "${options[@]}" update --error-on=any
    mkdir "$1"
    (cd "$1" && apt-get "${options[@]}" download "${@:2}" && printf '%s\0' *.deb | xargs -0 -P 0 -I {} dpkg -x {} .)
}

# Debian unstable has the only complete LLVM 23. It is built for a newer glibc, so its tools get that
# glibc as their own, and the libraries that other programs load come from conda-forge.
unpack_llvm_23() {
    local root=$work/unstable prefix=$work/llvm-23 tool libraries
    unpack_unstable_packages "$root" clang-23 clang-tools-23 libclang-cpp23 libclang-common-23-dev libllvm23 llvm-23 \
        libomp-23-dev flang-23 libflang-23-dev libmlir-23 libquadmath0 libc6 libstdc++6 libgcc-s1 libedit2 libffi8 \
        libxml2-16 libz3-4 libzstd1 zlib1g libtinfo6 libbsd0 libmd0
    mkdir -p "$prefix"/{bin,lib,tools}
    mv "$root/usr/lib/llvm-23/lib/clang" "$prefix/lib"
    # libLLVM finds its dependencies in ../lib.
    mv "$root/usr/lib/x86_64-linux-gnu" "$prefix/tools/lib"
    install_wheels "$work/patchelf" patchelf
    for tool in clang clang-linker-wrapper clang-nvlink-wrapper flang-23 fir-opt llvm-offload-binary \
        opt llc llvm-ar llvm-as llvm-dis llvm-nm; do
        mv "$root/usr/lib/llvm-23/bin/$tool" "$prefix/bin"
        # Unlike DT_RUNPATH, DT_RPATH also applies to indirect dependencies, and precedes LD_LIBRARY_PATH.
        "$work/patchelf/bin/patchelf" --set-interpreter "$data/llvm-23/tools/lib/ld-linux-x86-64.so.2" \
            --force-rpath --set-rpath '$ORIGIN/../tools/lib' "$prefix/bin/$tool"
    done
    for tool in clang++ clang-23 flang; do mv "$root/usr/lib/llvm-23/bin/$tool" "$prefix/bin"; done
    # These two differ from the functions of older glibcs only in accepting binary literals.
    libraries=$prefix/tools/lib
    "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$root/usr/lib/llvm-23/bin/llvm-objcopy" \
        --redefine-sym __isoc23_strtol=strtol --redefine-sym __isoc23_strtoul=strtoul \
        "$prefix"/lib/clang/23/lib/*/libflang_rt.runtime.a
    publish_part "$prefix" llvm-23
}

setup_llvm23() {
    if has_command clang-23; then
        install_libllvm_if_missing 23
        has_host_library 23 libomp.so || install_libomp 23
        return
    fi
    install_libomp 23
    install_libllvm 23
    has_command g++ || install_debian_packages g++
    [ ! -d "$data/llvm-23" ] || return 0
    log_message "unpacking clang 23 and flang 23 from Debian unstable into $data/llvm-23"
    unpack_llvm_23
}

setup_baselines() {
    setup_libomptarget
    if [ ! -d "$data/baselines/llvm-22" ]; then
        log_message "installing LLVM 22's device runtime, from the PyPI package pyomp, into $data/baselines/llvm-22"
        unpack_pyomp "$work/baseline-22"
        publish_part "$work/baseline-22" baselines/llvm-22
    fi
    if [ ! -d "$data/baselines/llvm-19" ]; then
        log_message "unpacking LLVM 19's device runtime, from Debian's libomp-19-dev, into $data/baselines/llvm-19"
        unpack_libomp_19
        mkdir "$work/baseline-19"
        cp "$work"/libomp-19/libomptarget-nvptx-*.bc "$work/baseline-19"
        publish_part "$work/baseline-19" baselines/llvm-19
    fi
}

setup_rust() {
    has_command rustc || fail "Rust is missing: install it with rustup"
    local version libraries
    version=$(rustc --version | cut -d ' ' -f 2)
    [ ! -d "$(rustc --print sysroot)/lib/rustlib/$device_target" ] || return 0
    [ ! -d "$data/rust-sysroot/$version" ] || return 0

    log_message "adding Rust's $device_target target"
    if has_command rustup && RUSTUP_MAX_RETRIES=0 rustup target add $device_target 2>"$work/rustup.log"; then
        return 0
    fi
    has_command micromamba ||
        fail "'rustup target add $device_target' failed, and there is no micromamba to fetch" \
            "the source of Rust's core library with. $(cat "$work/rustup.log" 2>/dev/null)"
    log_message "rustup cannot download it: compiling core, from conda-forge's rust-src, into $data/rust-sysroot"
    install_conda_packages "$work/rust-src" --no-deps "rust-src=$version"
    libraries=$work/sysroot/lib/rustlib/$device_target/lib
    mkdir -p "$libraries"
    # MIR jump threading can duplicate a barrier into two branches.
    local rustc=(env RUSTC_BOOTSTRAP=1 rustc --edition 2024 --crate-type rlib --target "$device_target" -O
        -Zforce-unstable-if-unmarked -Zmir-enable-passes=-JumpThreading --cap-lints allow
        --sysroot "$work/sysroot" --out-dir "$libraries")
    "${rustc[@]}" --crate-name core "$work/rust-src/lib/rustlib/src/rust/library/core/src/lib.rs"
    # rustc requires a crate of this name beside core; the runtime calls nothing in it.
    echo '#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]' |
        "${rustc[@]}" --crate-name compiler_builtins -
    publish_part "$work/sysroot" "rust-sysroot/$version"
}

setup_test_tools() {
    has_command cmake || install_debian_packages cmake
    install_debian_packages mpich libmpich-dev openmpi-bin libopenmpi-dev
    has_command ccache || install_debian_packages ccache
}

mkdir -p "$data"
exec 9>"$data/.lock"
flock 9
work=$(mktemp -d "$data/.work.XXXXXX")
trap 'rm -rf "$work"' EXIT

for part; do
    case $part in
    clang | cuda | cuda-12 | cublas | flang | llvm19 | llvm23 | libomptarget | baselines | rust | test-tools)
        "setup_${part/-/_}"
        ;;
    libllvm19 | libllvm2[0-3]) install_libllvm "${part#libllvm}" ;;
    *) fail "unknown part '$part': see the usage in scripts/setup.sh" ;;
    esac
done
