//! The core's behaviour through its public API, as one test program.

mod cases;
mod conformance;
