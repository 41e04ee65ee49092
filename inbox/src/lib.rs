//! The durable inbox: accept now, work later.
