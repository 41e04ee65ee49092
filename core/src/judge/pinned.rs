//! The longer way to a proof: required values, a JWT, a key that is fetched or certified, a handshake that needs a
//! call. Other senders' deliveries never come here.

use std::time::Duration;

use crate::error::quoted;
use crate::key::published::KeySet;
use crate::key::{Algorithm, Key, chain};
use crate::limits::MAX_NAME;
use crate::profile::field::Field;
use crate::profile::pinned_url::{PinnedUrl, is_made_of};
use crate::profile::signature::Signature;
use crate::proof::jwt::check_times;
use crate::proof::verifier::Verifier;
use crate::proof::{KeyOrigin, Proof, handshake, require};
use crate::rejection::{Reason, Rejection};
use crate::request::Request;
use crate::request::jwt::Header;
use crate::source::Source;
use crate::source::need::Need;
use crate::verdict::Verdict;
use crate::view::{View, missing};

/// Why a delivery goes no further.
pub(crate) enum Halt {
    Rejected(Rejection),
    /// Something could not be fetched, which is not the delivery's fault.
    Unavailable(String),
}

impl From<Rejection> for Halt {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<Halt> for Verdict {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Rejected(rejection) => Self::Rejected(rejection),
            Halt::Unavailable(message) => Self::Unavailable { message },
        }
    }
}

impl Source {
    /// What has to be [supplied](Self::supplied) next, or the verdict will be `unavailable`. A request that is
    /// malformed or meant for someone else needs no key, and only an authentic one needs a visit.
    pub fn need(&self, request: &Request) -> Option<Need> {
        let signature = self.spec().signature.as_ref().filter(|_| self.fetches())?;
        let view = View::new(self.spec(), &self.0.params, request, "");
        if request.body.len() > self.max_body() || handshake::before_proof(&view, None).is_some() {
            return None;
        }
        let header = precheck(&view, signature).ok()?;
        let is_open = |need: &Need| self.supply(need).is_none();
        self.key_need(&view, header).ok()?.filter(is_open).or_else(|| {
            let visit = visit_need(&view).ok()?.filter(is_open)?;
            let after_it = self.supplied(visit.clone(), Ok(Default::default())).judge(request);
            matches!(after_it, Ok(Verdict::Challenge(_))).then_some(visit)
        })
    }

    /// The verifier whose key signed the request. `own` are the source's.
    pub(crate) fn prove(
        &self,
        view: &View,
        signature: &Signature,
        own: &[Verifier],
    ) -> Result<Verifier, Halt> {
        let (verifiers, set) = self.candidates(view, signature, own)?;
        let verifier = signature.verify(view, &verifiers, self.0.public_url.as_deref())?;
        if let Some(set) = set {
            set.note_verified();
        }
        if view.spec.is_jwt() {
            check_times(view)?;
        }
        Ok(verifier.clone())
    }

    /// The trusted keys that may have signed the request, and the set that they are from if they were fetched.
    pub(crate) fn candidates(
        &self,
        view: &View,
        signature: &Signature,
        own: &[Verifier],
    ) -> Result<(Vec<Verifier>, Option<&KeySet>), Halt> {
        let header = precheck(view, signature)?;
        let chosen = chosen_algorithm(view, signature);
        let algorithm = chosen.unwrap_or(signature.algorithm);
        let verifier = |secret_index, bare_key: &[u8]| {
            let key = Key::public(algorithm, bare_key)?;
            Some(Verifier { secret_index, key, algorithm, prefix: signature.prefix.clone() })
        };
        if let (Proof::Keyed(KeyOrigin::Roots(roots)), Some(keys)) = (&self.0.proof, &view.spec.keys) {
            let x5c = header.map(|header| header.x5c).unwrap_or_default();
            let (index, bare_key) = chain::verify(&x5c, &keys.chain, roots, signed_at(view)?)
                .map_err(|fault| Reason::UntrustedKey.because(format!("the certificate chain {fault}")))?;
            return Ok((Vec::from_iter(verifier(index, &bare_key)), None));
        }
        let id = header.as_ref().and_then(|header| header.kid.clone());
        let Some(need) = self.key_need(view, header)? else {
            let fits = |own: &&Verifier| chosen.is_none_or(|algorithm| algorithm == own.algorithm);
            return Ok((own.iter().filter(fits).cloned().collect(), None));
        };
        let set = self.fetched(&need, "the sender's key could not be fetched")?;
        let current =
            set.named(id.as_deref()).filter(|key| key.expires.is_none_or(|end| view.request.now <= end));
        let verifiers: Vec<_> = current.filter_map(|key| verifier(0, &key.bare_key)).collect();
        if verifiers.is_empty() {
            let fault = "the request names a key that the sender does not have, or that has expired";
            return Err(Reason::UntrustedKey.because(fault).into());
        }
        Ok((verifiers, Some(set)))
    }

    /// Holds a proved handshake back until its address has been visited.
    pub(crate) fn check_visit(&self, view: &View) -> Result<(), Halt> {
        visit_need(view)?.map_or(Ok(()), |need| self.fetched(&need, "the handshake's call failed").map(drop))
    }

    fn fetched(&self, need: &Need, failure: &str) -> Result<&KeySet, Halt> {
        match self.supply(need) {
            Some(Ok(set)) => Ok(set),
            Some(Err(cause)) => Err(Halt::Unavailable(format!("{failure}: {cause}"))),
            None => Err(Halt::Unavailable(format!("{failure}: no fetch was made"))),
        }
    }

    fn key_need(&self, view: &View, header: Option<Header>) -> Result<Option<Need>, Rejection> {
        let (Proof::Keyed(origin @ (KeyOrigin::Fetched | KeyOrigin::Function)), Some(keys)) =
            (&self.0.proof, &view.spec.keys)
        else {
            return Ok(None);
        };
        let url = keys
            .from
            .as_ref()
            .map(|from| pinned(view, from, &keys.urls, Reason::UntrustedKey))
            .transpose()?;
        let id = header.and_then(|header| header.kid);
        Ok(match (origin, url) {
            (KeyOrigin::Function, url) => {
                let is_address = url.is_some();
                // The function may put it in an address.
                let id = url.or(id.filter(|id| id.len() <= MAX_NAME && is_made_of(id, b"-_=:.")));
                let id =
                    id.ok_or_else(|| Reason::UntrustedKey.because("the request names no plain key id"))?;
                Some(Need::Function { id, is_address })
            }
            (_, Some(url)) => Some(Need::Key { url }),
            (_, None) => keys
                .urls
                .first()
                .and_then(|url| url.filled(view.params).ok())
                .map(|url| Need::KeySet { url, id }),
        })
    }
}

/// What can be refused without a key. Gives the header of a JWT.
fn precheck(view: &View, signature: &Signature) -> Result<Option<Header>, Rejection> {
    if !signature.is_per_item(view) && matches!(view.signature_text(), Ok(None)) {
        return Err(missing(&signature.from, Reason::MalformedSignature));
    }
    let token = view.spec.is_jwt().then(|| signature.token(view)).transpose()?;
    require::check(view)?;
    Ok(token.map(|token| token.header))
}

/// The one algorithm to use, where the request chooses among the profile's.
fn chosen_algorithm(view: &View, signature: &Signature) -> Option<Algorithm> {
    let mut variants = signature.variants.iter().filter(|variant| !variant.when.is_empty()).peekable();
    variants.peek()?;
    let holds =
        |(field, wanted): (&Field, &String)| matches!(view.get(field), Ok(Some(value)) if value == **wanted);
    let variant = variants.find(|variant| variant.when.iter().all(holds));
    Some(variant.and_then(|variant| variant.algorithm).unwrap_or(signature.algorithm))
}

/// A chain is judged as of the signed time, so that a late retry outlives its certificate.
fn signed_at(view: &View) -> Result<Duration, Rejection> {
    let age = view.spec.timestamp.as_ref().map_or(Ok(0.0), |timestamp| timestamp.age(view))?;
    Ok(Duration::try_from_secs_f64(view.request.now - age).unwrap_or_default())
}

fn visit_need(view: &View) -> Result<Option<Need>, Rejection> {
    let handshake = view.spec.handshake.iter().find(|handshake| handshake.matches(view));
    let url = handshake.and_then(|handshake| {
        Some(pinned(view, handshake.visit.as_ref()?, &handshake.urls, Reason::MalformedBody))
    });
    Ok(url.transpose()?.map(|url| Need::Visit { url }))
}

fn pinned(view: &View, field: &Field, urls: &[PinnedUrl], reason: Reason) -> Result<String, Rejection> {
    let url = view.require(field, reason)?;
    if urls.iter().any(|pinned| pinned.allows(view.params, &url)) {
        return Ok(url.into_owned());
    }
    let shown = quoted(url.split('?').next().unwrap_or_default());
    Err(reason.because(format!("{field} is {shown}, which is not an address that the profile pins")))
}
