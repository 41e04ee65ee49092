//! What judging a request needs from outside. The core names it, and a layer above fetches it.

use std::sync::Arc;

use crate::key::published::KeySet;

/// An address in it is one that the profile pins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// The keys at the address that the profile gives. The request names one of them, or none.
    KeySet { url: String, id: Option<String> },
    /// The key at the address that the request names.
    Key { url: String },
    /// The key that the user's function gives for this id. An address is no key's own id.
    Function { id: String, is_address: bool },
    /// A GET of this address, which an authentic handshake asks for.
    Visit { url: String },
}

/// The keys, of which a visit has none, or why they could not be had.
pub type Fetched = Result<Arc<KeySet>, String>;
