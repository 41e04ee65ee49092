//! Which handler an event belongs to.

use hookonce_core::ConfigError;

use crate::Scope;
use crate::filter::stored_text;

/// What one handler asked for. `None` is any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub source: String,
    pub environment: Option<String>,
    pub event_type: Option<String>,
}

/// The registered routes. A route's place is its handler's number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Routes(pub Vec<Route>);

impl Routes {
    pub fn add(&mut self, scope: &Scope, event_type: Option<String>) -> Result<usize, ConfigError> {
        stored_text("source", Some(scope.name()))?;
        stored_text("type", event_type.as_deref())?;
        if scope.name().is_empty() {
            return Err(ConfigError::new("the source's name is empty: give a Source or its name"));
        }
        if event_type.as_deref().is_some_and(|text| text.is_empty() || text.ends_with('*')) {
            return Err(ConfigError::new(
                "a handler's type must be an exact one: leave it out to handle every type",
            ));
        }
        let environment = scope.environment().map(str::to_owned);
        let route = Route { source: scope.name().to_owned(), environment, event_type };
        if self.0.contains(&route) {
            let what = route.event_type.map_or("every type".to_owned(), |text| format!("{text:?}"));
            return Err(ConfigError::new(format!(
                "{} already has a handler for {what}: an event has one handler, so call both from it",
                route.source
            )));
        }
        self.0.push(route);
        Ok(self.0.len() - 1)
    }

    /// An exact type beats the catch-all; after that, an exact environment beats a bare name.
    pub fn handler(&self, source: &str, environment: &str, event_type: &str) -> Option<usize> {
        let fits = |route: &Route| {
            route.source == source
                && route.environment.as_deref().is_none_or(|wanted| wanted == environment)
                && route.event_type.as_deref().is_none_or(|wanted| wanted == event_type)
        };
        let fitting = self.0.iter().enumerate().filter(|(_, route)| fits(route));
        fitting
            .max_by_key(|(_, route)| (route.event_type.is_some(), route.environment.is_some()))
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
