//! Makes the library depend on `libwarpomp-driver.so`, which at run time is a link to the driver.

use std::env;
use std::process::Command;

use anyhow::Result;
use warpomp_process::run_checked;

fn main() -> Result<()> {
    let placeholder = env::var("OUT_DIR")? + "/libwarpomp-driver.so";
    run_checked(
        Command::new("cc")
            .args(["-shared", "-Wl,-soname,libwarpomp-driver.so"])
            .args(["-x", "c", "/dev/null", "-o", &placeholder]),
    )?;
    println!("cargo::rustc-link-arg=-Wl,--no-as-needed");
    println!("cargo::rustc-link-arg={placeholder}");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
