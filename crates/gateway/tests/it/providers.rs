//! Keys and base URLs, as people really set them.

use provost_core::id::ModelName;
use provost_core::price::Prices;
use provost_gateway::{Dialect, Gateway};
use provost_scripted::{Reply, Server};
use provost_testkit::Clerk;

use crate::rig::*;

#[test]
fn the_default_model_follows_the_keys() {
    let local = "http://localhost:1";
    for (env, model) in [
        (
            &[("OPENAI_API_KEY", "k"), ("ANTHROPIC_API_KEY", "k")][..],
            Some("anthropic/claude-sonnet-4-6"),
        ),
        (&[("ANTHROPIC_AUTH_TOKEN", "k")], Some("anthropic/claude-sonnet-4-6")),
        (&[("OPENAI_API_KEY", "k"), ("ANTHROPIC_API_KEY", " ")], Some("openai/gpt-6.2-sol")),
        (&[("OPENAI_API_KEY", "k"), ("ANTHROPIC_BASE_URL", local)], Some("openai/gpt-6.2-sol")),
        (&[("OPENAI_BASE_URL", local)], Some(GPT)),
        (&[("OPENAI_BASE_URL", "https://api.openai.com/v1/")], None),
        (&[("GOOGLE_API_KEY", "k")], Some("google/gemini-3.1-pro-preview")),
        (&[("GOOGLE_API_KEY", "k"), ("OPENAI_BASE_URL", local)], Some(GPT)),
        (&[], None),
    ] {
        let providers = providers(env).unwrap();
        assert_eq!(providers.default_model().ok(), model.map(ModelName::new), "{env:?}");
        assert_eq!(providers.is_empty(), model.is_none());
    }
}

#[test]
fn a_proxy_is_still_asked_for_older_models_in_chat_completions() {
    let dialect = |variable, model| {
        providers(&[variable]).unwrap().tool_dialect(&ModelName::new(model)).unwrap()
    };
    let (vendor, proxy) = (("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", "http://localhost:1"));
    assert_eq!(dialect(vendor, "openai/gpt-5.3-codex"), Dialect::Responses);
    assert_eq!(dialect(proxy, "openai/gpt-5.3-codex"), Dialect::Chat);
    assert_eq!(dialect(proxy, "openai/gpt-6.2-sol"), Dialect::Responses);
}

#[test]
fn the_matrix_has_no_credentials() {
    let providers = providers(&[
        ("ANTHROPIC_API_KEY", KEY),
        ("OPENAI_BASE_URL", "https://me:sesame@router.example/api/v1/?key=sesame"),
    ]);
    assert_eq!(
        format!("{:?}", providers.unwrap()),
        r#"{"anthropic": "https://api.anthropic.com", "openai": "https://router.example/api/v1"}"#
    );
}

#[test]
fn a_faulty_setting_or_model_is_named() {
    for (variable, value) in [
        ("OPENAI_BASE_URL", "localhost:8080"),
        ("ANTHROPIC_API_KEY", "two\nlines"),
        ("OPENAI_API_KEY", "“quoted”"),
    ] {
        let error = providers(&[(variable, value)]).unwrap_err();
        assert!(error.message.starts_with(variable) && !error.message.contains(value), "{error}");
    }
    let providers = providers(&[("OPENAI_API_KEY", "k")]).unwrap();
    assert_eq!(providers.dialect(&ModelName::new(GPT)), Ok(Dialect::Chat));
    for (model, hint) in [
        (SONNET, "set ANTHROPIC_API_KEY"),
        ("gpt-5", "write anthropic/MODEL"),
        ("claude-opus-4-1", "did you mean `anthropic/claude-opus-4-1`?"),
        ("openai/", "write anthropic/MODEL"),
        ("ollama/qwen3", "set OPENAI_BASE_URL"),
    ] {
        let error = providers.check(&ModelName::new(model)).unwrap_err();
        assert!(error.hint.unwrap().contains(hint), "{model}");
    }
}

#[tokio::test]
async fn a_base_url_works_with_or_without_its_version_and_a_key() {
    for ending in ["", "/", "/v1", "/v1/ "] {
        let server = Server::replies(vec![Reply::text("Hi")]).unwrap();
        let url = server.url() + ending;
        let providers = providers(&[
            ("ANTHROPIC_BASE_URL", &url),
            ("ANTHROPIC_AUTH_TOKEN", " token\n"),
            ("OPENAI_BASE_URL", &url),
        ]);
        let gateway = Gateway::new(providers.unwrap(), Prices::shipped()).unwrap();
        let rig = Rig::with(&gateway, Clerk::default());
        rig.call(SONNET, ask(false)).await.unwrap();
        rig.call(GPT, ask(false)).await.unwrap();
        let requests = server.requests();
        assert_eq!(requests[0].headers["authorization"], "Bearer token");
        assert!(!requests[1].headers.contains_key("authorization"));
    }
}
