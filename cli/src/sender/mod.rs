//! A faithful sender. One engine follows the profile's rules, on a real clock for `send` and a virtual one for
//! `simulate` and for the drill's forecasts.

pub mod client;
mod engine;
pub mod forecast;
mod log;
pub mod policy;
pub mod receiver;
pub mod send;
pub mod signer;
pub mod simulate;
#[cfg(test)]
mod tests;
mod traffic;
pub mod words;
