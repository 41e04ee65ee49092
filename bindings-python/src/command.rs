//! The command line, for `__main__`.

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
pub fn run_command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| hookonce_cli::run(args))
}
