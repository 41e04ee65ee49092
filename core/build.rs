//! Lists `profiles/*.toml`, so that adding a sender takes one file.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=profiles");
    let mut names = Vec::new();
    for entry in fs::read_dir("profiles")? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".toml") {
            names.push(name.to_owned());
        }
    }
    names.sort();
    let row = |name| {
        format!(r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/profiles/{name}.toml"))),"#)
    };
    let rows: String = names.iter().map(row).collect();
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("profiles.rs"), format!("&[{rows}]"))
}
