fn main() {
    println!("cargo::rerun-if-changed=src/store/sqlite/locks.c");
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        cc::Build::new().file("src/store/sqlite/locks.c").compile("hookonce_locks");
    }
}
