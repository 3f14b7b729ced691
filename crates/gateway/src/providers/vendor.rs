//! The three providers that need no settings, and the variables that their SDKs read.

use crate::Dialect;

/// What is fixed about a provider.
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    pub(crate) dialect: Dialect,
    /// The variables that hold a key, each with its header.
    pub(crate) keys: &'static [(&'static str, &'static str)],
    /// The variables that say whom to bill, each with its header.
    pub(super) accounts: &'static [(&'static str, &'static str)],
    pub(crate) url_variable: &'static str,
    pub(super) default_url: &'static str,
    /// How its paths begin.
    pub(crate) version: &'static str,
    /// Where, after the version, it serves another provider's protocol.
    pub(super) guest_path: &'static str,
    /// Whether its SDK expects the version in the base URL, as opposed to adding it.
    pub(crate) versioned_url: bool,
    pub(crate) default_model: &'static str,
    /// The default at a server of the user's own, whose models do not change with the vendor's.
    pub(crate) default_elsewhere: &'static str,
}

/// In order of preference.
pub(crate) const PROVIDERS: &[Provider; 3] = &[
    Provider {
        name: "anthropic",
        dialect: Dialect::Messages,
        keys: &[("ANTHROPIC_API_KEY", "x-api-key"), ("ANTHROPIC_AUTH_TOKEN", "authorization")],
        accounts: &[],
        url_variable: "ANTHROPIC_BASE_URL",
        default_url: "https://api.anthropic.com",
        version: "/v1",
        guest_path: "",
        versioned_url: false,
        default_model: "anthropic/claude-sonnet-4-6",
        default_elsewhere: "anthropic/claude-sonnet-4-6",
    },
    Provider {
        name: "openai",
        dialect: Dialect::Chat,
        keys: &[("OPENAI_API_KEY", "authorization")],
        accounts: &[
            ("OPENAI_ORG_ID", "openai-organization"),
            ("OPENAI_PROJECT_ID", "openai-project"),
        ],
        url_variable: "OPENAI_BASE_URL",
        default_url: "https://api.openai.com/v1",
        version: "/v1",
        guest_path: "",
        versioned_url: true,
        default_model: "openai/gpt-6.2-sol",
        default_elsewhere: "openai/gpt-5",
    },
    Provider {
        name: "google",
        dialect: Dialect::Chat,
        keys: &[("GEMINI_API_KEY", "x-goog-api-key"), ("GOOGLE_API_KEY", "x-goog-api-key")],
        accounts: &[],
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        default_url: "https://generativelanguage.googleapis.com",
        version: "/v1beta",
        guest_path: "/openai",
        versioned_url: false,
        default_model: "google/gemini-3.1-pro-preview",
        default_elsewhere: "google/gemini-2.5-pro",
    },
];

impl Provider {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }

    pub(crate) fn key_variable(&self) -> &'static str {
        self.keys[0].0
    }
}
