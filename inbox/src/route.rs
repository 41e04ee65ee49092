//! Which handler an event belongs to.

use hookonce_core::{ConfigError, Profile};

use crate::Scope;
use crate::filter::stored_text;

/// What one handler asked for. `None` is any.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub source: String,
    pub environment: Option<String>,
    event_type: Option<String>,
    /// The `Source`'s, or for a bare name the built-in one of that name.
    profile: Option<Profile>,
}

/// The registered routes. A route's place is its handler's number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Routes(pub Vec<Route>);

impl Routes {
    pub fn add(&mut self, scope: &Scope, event_type: Option<String>) -> Result<usize, ConfigError> {
        let route = Route::new(scope, event_type)?;
        if self.0.iter().any(|other| other.key() == route.key()) {
            let what = route.event_type.map_or("every type".to_owned(), |text| format!("{text:?}"));
            return Err(ConfigError::new(format!(
                "{} already has a handler for {what}: an event has one handler, so call both from it",
                route.source
            )));
        }
        self.0.push(route);
        Ok(self.0.len() - 1)
    }

    /// The longest type wins, and any beats the catch-all; after that, an exact environment beats a bare name.
    pub fn handler(&self, source: &str, environment: &str, event_type: &str) -> Option<usize> {
        let fits = |route: &Route| {
            route.source == source
                && route.environment.as_deref().is_none_or(|wanted| wanted == environment)
                && route.takes(event_type)
        };
        let fitting = self.0.iter().enumerate().filter(|(_, route)| fits(route));
        fitting
            .max_by_key(|(_, route)| {
                (route.event_type.as_ref().map(String::len), route.environment.is_some())
            })
            .map(|(at, _)| at)
    }

    /// Each source and environment once.
    pub fn scopes(&self) -> Vec<(&str, Option<&str>)> {
        let mut scopes: Vec<_> =
            self.0.iter().map(|route| (&*route.source, route.environment.as_deref())).collect();
        scopes.sort_unstable();
        scopes.dedup();
        scopes
    }
}

impl Route {
    /// The type for a store that matches routes by itself: `issues.*` is `issues` with any further parts.
    pub fn pattern(&self) -> Option<String> {
        let has_parts = self.profile.as_ref().is_some_and(Profile::has_type_parts);
        Some([self.event_type.as_deref()?, if has_parts { ".*" } else { "" }].concat())
    }

    /// Whether its sender is known to promise the same body on every attempt.
    pub fn promises_same_body(&self) -> bool {
        self.profile.as_ref().is_some_and(|profile| profile.sender().same_body == Some(true))
    }

    fn new(scope: &Scope, event_type: Option<String>) -> Result<Self, ConfigError> {
        stored_text("source", Some(scope.name()))?;
        if scope.name().is_empty() {
            return Err(ConfigError::new("the source's name is empty: give a Source or its name"));
        }
        if let Some(text) = stored_text("type", event_type.as_deref())? {
            if text.is_empty() || text.trim() != text || text.ends_with('*') {
                return Err(ConfigError::new(
                    "a handler's type must be an exact one: leave it out to handle every type",
                ));
            }
            if scope.source().is_some_and(|source| !source.wants(text)) {
                return Err(ConfigError::new(format!(
                    "{} ignores {text:?}, so this handler would never get it: add it to the source's types",
                    scope.name()
                )));
            }
        }
        let profile = match scope {
            Scope::Source(source) => Some(source.profile().clone()),
            Scope::Name(name) => Profile::builtin(name).ok(),
        };
        let environment = scope.environment().map(str::to_owned);
        Ok(Self { source: scope.name().to_owned(), environment, event_type, profile })
    }

    fn key(&self) -> (&str, &Option<String>, &Option<String>) {
        (&self.source, &self.environment, &self.event_type)
    }

    /// As in a source's `types`, `issues` takes `issues.opened` where a type has parts.
    fn takes(&self, event_type: &str) -> bool {
        let Some(wanted) = &self.event_type else { return true };
        self.profile.as_ref().map_or(wanted == event_type, |profile| profile.covers(wanted, event_type))
    }
}
