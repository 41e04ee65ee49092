//! The crate's only impurity: random text for secrets and minted ids.

use data_encoding::HEXLOWER;

/// A new secret: 32 random bytes as 64 lower-case hex characters.
pub fn generate_secret() -> String {
    random_hex::<32>()
}

/// Text that no other call returns.
pub(crate) fn unique() -> String {
    random_hex::<16>()
}

fn random_hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    HEXLOWER.encode(&bytes)
}
