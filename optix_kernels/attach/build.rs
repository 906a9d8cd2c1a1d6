//! Compiles the preloaded library. `cargo install` installs only binaries, so the library has to travel
//! inside one; it needs nothing but `std`, so one call of `rustc` builds it.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=preload");
    println!("cargo::rerun-if-changed=src/protocol.rs");
    let variable = |name| env::var(name).expect("cargo sets this variable");
    let library = Path::new(&variable("OUT_DIR")).join("libhotpixel_preload.so");
    let target = variable("TARGET");
    if target != "x86_64-unknown-linux-gnu" {
        return std::fs::write(library, []).expect("the build folder is writable");
    }
    let status = Command::new(variable("RUSTC"))
        .args(["preload/lib.rs", "--crate-name=hotpixel_preload", "--crate-type=cdylib", "--edition=2024"])
        .args(["-Copt-level=1", "-Cpanic=abort", "-Cstrip=symbols", "--target", &target])
        // The library takes the addresses of its own hooks, whoever else defines the same names.
        .arg("-Clink-arg=-Wl,-Bsymbolic")
        .arg("-o")
        .arg(library)
        .status()
        .expect("rustc runs");
    assert!(status.success(), "the preloaded library does not compile");
}
