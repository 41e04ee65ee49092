//! One suite for every store, through the inbox's public interface.

mod model;
mod operating;
mod receiving;
mod rig;
mod sqlite;
mod working;

/// Makes a test for each store out of each function that takes a [`rig::Database`].
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[test] fn $test() { super::$test(&$crate::rig::Database::sqlite()) })*
        }
    };
}
use on_every_store;
