//! The syntax of durations, in options and in the config.

use std::time::Duration;

/// Parses a duration such as `30s` or `1h 30m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
    // humantime reads `1M` as a month. No duration of mcpreap's is that long, so a minute was probably meant.
    if text.contains('M') {
        return Err("`M` would mean months; write `m` for minutes".to_owned());
    }
    let seconds =
        text.trim().parse::<f64>().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration =
        seconds.or_else(|| humantime::parse_duration(text).ok()).filter(|&duration| duration <= LONGEST);
    duration.ok_or_else(|| "expected a duration such as 500ms, 30s, 10m or 2h".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_units_or_bare_seconds() {
        assert_eq!(parse_duration("5"), Ok(Duration::from_secs(5)));
        assert_eq!(parse_duration("0.25"), Ok(Duration::from_millis(250)));
        assert_eq!(parse_duration("1h 30m"), Ok(Duration::from_secs(5400)));
        for bad in ["", "-1", "1M", "soon", "nan", "inf", "1e30", "99999999999years"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }
}
