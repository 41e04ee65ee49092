//! Wall-clock time as the stores keep it.

use std::time::{Duration, SystemTime};

/// Microseconds since the Unix epoch, or a span of them.
pub(crate) type Micros = i64;

pub(crate) fn now() -> Micros {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, span)
}

pub(crate) fn span(duration: Duration) -> Micros {
    from_seconds(duration.as_secs_f64())
}

/// Clamped so far inside the range that adding or subtracting two results cannot overflow.
pub(crate) fn from_seconds(seconds: f64) -> Micros {
    (seconds * 1e6).round().clamp(-1e18, 1e18) as Micros
}

pub(crate) fn to_seconds(micros: Micros) -> f64 {
    micros as f64 / 1e6
}

/// Zero for a negative span.
pub(crate) fn to_duration(micros: Micros) -> Duration {
    Duration::from_micros(micros.try_into().unwrap_or(0))
}
