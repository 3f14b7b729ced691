//! The gateway, and one attempt's use of it.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use provost_core::authority::Authority;
use provost_core::budget::Usage;
use provost_core::energy::EnergyModel;
use provost_core::id::ModelName;
use provost_core::mask::Masker;
use provost_core::price::{Listing, Origin, Price, Prices};
use provost_core::routing::Terms;
use provost_core::{Doing, Error, Result};
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::call::Call;
use crate::dialect::{Fields, Gemini, Protocol, Responses};
use crate::limit::Setbacks;
use crate::outline::Outline;
use crate::quote::Counts;
use crate::rapl::Meter;
use crate::told::Places;
use crate::{CallError, Dialect, Providers};

/// A reasoning model may think for minutes before it streams a byte.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

/// How many percent more the clouds take for a model of Anthropic's that is kept to a region.
const REGIONAL_PREMIUM: u64 = 10;

/// The providers, their keys and their prices. Clones share connections and token counts.
#[derive(Clone)]
pub struct Gateway {
    pub(crate) providers: Providers,
    prices: Arc<Prices>,
    regional_prices: Arc<OnceLock<Prices>>,
    pub(crate) setbacks: Arc<Setbacks>,
    pub(crate) idle: Duration,
    pub(crate) counts: Arc<Counts>,
    pub(crate) energy: Arc<EnergyModel>,
    meter: Arc<OnceLock<Option<Meter>>>,
}

/// The gateway as one attempt has it. Clones are the same session.
#[derive(Clone)]
pub struct Session {
    pub(crate) gateway: Gateway,
    pub(crate) authority: Arc<dyn Authority>,
    pub(crate) token: Arc<Result<String>>,
    pub(crate) places: Arc<Places>,
    pub(crate) terms: Terms,
    /// How many tool calls its replies have made. Those before them are of earlier attempts.
    pub(crate) tool_calls: Arc<AtomicUsize>,
    pub(crate) proxy: Option<crate::Proxy>,
    pub(crate) tools: Option<Arc<crate::ToolServer>>,
    pub(crate) stop: CancellationToken,
    pub(crate) calls: TaskTracker,
}

impl Gateway {
    /// A gateway that connects to nothing until the first call.
    pub fn new(providers: Providers, prices: Prices) -> Result<Self> {
        Ok(Self {
            providers,
            prices: Arc::new(prices),
            regional_prices: Arc::default(),
            setbacks: Arc::default(),
            idle: IDLE_TIMEOUT,
            counts: Arc::default(),
            energy: Arc::default(),
            meter: Arc::default(),
        })
    }

    /// Sets how the energy of a call is known.
    #[must_use]
    pub fn with_energy(self, energy: EnergyModel) -> Self {
        Self { energy: Arc::new(energy), meter: Arc::default(), ..self }
    }

    /// This machine's meter, if it has a readable one.
    pub(crate) fn meter(&self) -> Option<&Meter> {
        self.meter.get_or_init(|| Meter::find(&self.energy.powercap)).as_ref()
    }

    /// Sets how long a stream may be silent before it counts as broken.
    #[must_use]
    pub fn with_idle_timeout(self, idle: Duration) -> Self {
        Self { idle, ..self }
    }

    /// Sends a program's calls to the provider of `model`; see [`Providers::choosing`].
    #[must_use]
    pub fn choosing(self, model: Option<&ModelName>) -> Self {
        Self { providers: self.providers.choosing(model), ..self }
    }

    /// The providers that it reaches.
    pub fn providers(&self) -> &Providers {
        &self.providers
    }

    /// The price of `model`: its own, or else that of the listed model that it stands for.
    pub fn price(&self, model: &ModelName) -> Result<&Price> {
        self.listing(model).map(|listing| &listing.price)
    }

    /// The price table, with the models that the settings name at other providers.
    pub fn prices(&self) -> Prices {
        let mut prices = Prices::clone(&self.prices);
        let listed = |model: ModelName| Some((model.clone(), self.listing(&model).ok()?.clone()));
        prices.extend(self.providers.models().filter_map(listed));
        prices
    }

    pub(crate) fn listing(&self, model: &ModelName) -> Result<&Listing> {
        let Ok(endpoint) = self.providers.endpoint(model) else {
            return self.prices.listing(model);
        };
        let (id, listed) = (model.model(), endpoint.listed(model.model()));
        let is_aliased = endpoint.aliases.contains_key(id);
        // A deployment may bear the name of another model than the one that it serves.
        let counts = |own: &&Listing| !is_aliased || own.source == Origin::Override;
        if let Some(own) = self.prices.get(model).filter(counts) {
            return Ok(own);
        }
        if endpoint.is_priced_apart() {
            return Err(Error::input(format!("no price is known for `{model}` in GovCloud"))
                .hint(format!("give it one under [prices.{:?}]", model.as_str())));
        }
        let prices = match endpoint.is_regional(id) {
            true => self.regional_prices.get_or_init(|| self.prices.raised(REGIONAL_PREMIUM)),
            false => &*self.prices,
        };
        if listed == *model || is_aliased {
            return prices.listing(&listed);
        }
        prices.get(&listed).ok_or_else(|| {
            Error::input(format!("no price is known for the model `{model}`")).hint(format!(
                "say which listed model it is, or give it a price under [prices.{:?}]:\n  \
                 [providers.{}.aliases]\n  {id:?} = \"{}\"",
                model.as_str(),
                endpoint.name,
                endpoint.vendor(id).default_model
            ))
        })
    }

    /// Learns the provider's count for a request from the ledger, so that a call that goes on
    /// with that conversation reserves no more than it would have in the process that made it.
    pub fn remember(&self, model: &ModelName, request: &[u8], usage: &Usage) {
        let Ok(request) = serde_json::from_slice::<Fields>(request) else { return };
        let dialect = Dialect::of(&self.providers.plain(model));
        let protocols: [Option<&dyn Protocol>; 3] =
            [dialect.map(Dialect::protocol), Some(&Responses::Create), Some(&Gemini)];
        let mut protocols = protocols.into_iter().flatten();
        if let Some(protocol) = protocols.find(|protocol| request.contains_key(protocol.history()))
        {
            self.counts.learn(model, &Outline::of(protocol, model, &request), usage);
        }
    }

    /// Has `masker` learn the key for `model` ahead of the first call, which reports any failure.
    pub async fn learn_key(&self, model: &ModelName, masker: &Masker) {
        if let Ok(endpoint) = self.providers.endpoint(model) {
            let _ = endpoint.keys.current().await;
            endpoint.teach(masker);
        }
    }

    /// Opens the session of the attempt that `authority` stands for.
    pub fn session(&self, authority: Arc<dyn Authority>) -> Session {
        let mut random = [0; 24];
        let filled = getrandom::fill(&mut random).doing("make a token for the agent");
        Session {
            gateway: self.clone(),
            authority,
            token: Arc::new(filled.map(|()| format!("provost-{}", hex::encode(random)))),
            places: Arc::default(),
            terms: Terms::default(),
            tool_calls: Arc::default(),
            proxy: None,
            tools: None,
            stop: CancellationToken::new(),
            calls: TaskTracker::new(),
        }
    }
}

impl Session {
    /// The same, with `proxy` on the port where it is served.
    #[must_use]
    pub fn with_proxy(self, proxy: Option<crate::Proxy>) -> Self {
        Self { proxy, ..self }
    }

    /// The same, with `tools` answering under `/mcp` to whoever has the token.
    #[must_use]
    pub fn with_tools(self, tools: Arc<crate::ToolServer>) -> Self {
        Self { tools: Some(tools), ..self }
    }

    /// The same, with each call held to `terms`.
    #[must_use]
    pub fn with_terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// The gateway that it belongs to.
    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    /// Calls `model` once with a request in its dialect, or in the one that it needs for tools.
    /// The model's name is filled in, and the reply comes in plain shape, as the ledger has it.
    ///
    /// If this future is dropped, the call runs on until it is settled or the session is closed.
    pub async fn call(&self, model: &ModelName, request: Value) -> Result<Value, CallError> {
        let dialect = match request.get(Responses::Create.history()) {
            Some(_) => self.gateway.providers.tool_dialect(model),
            None => self.gateway.providers.dialect(model),
        };
        let dialect = dialect.map_err(CallError::Fatal)?;
        let Value::Object(mut request) = request else {
            return Err(CallError::Fatal(Error::input("a request must be a JSON object")));
        };
        request.insert("model".into(), model.model().into());
        let call = Call {
            protocol: dialect.protocol(),
            model: model.clone(),
            request,
            written: None,
            headers: HeaderMap::new(),
            query: None,
        };

        let (caller, mut pieces) = mpsc::unbounded_channel();
        let session = self.clone();
        let task =
            self.calls.spawn(async move { session.meter(call, caller, &session.stop).await });
        while pieces.recv().await.is_some() {}
        let settled = task.await.doing("finish a model call").map_err(CallError::Fatal)??;
        serde_json::from_slice(settled.blob.bytes()).doing("read a reply").map_err(CallError::Fatal)
    }

    /// Ends the calls in flight, and returns once each is settled. Later calls are halted.
    pub async fn close(&self) {
        self.stop.cancel();
        self.calls.close();
        self.calls.wait().await;
    }
}
