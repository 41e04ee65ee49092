//! Verifies and identifies webhook deliveries, and decides the reply.
