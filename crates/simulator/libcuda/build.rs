//! Gives the library the symbol versions that programs linked with `libcudart` require.

use std::env;

fn main() {
    let package_directory = env::var("CARGO_MANIFEST_DIR").expect("Cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::rustc-link-arg=-Wl,--version-script={package_directory}/versions.map");
    println!("cargo::rerun-if-changed=versions.map");
}
