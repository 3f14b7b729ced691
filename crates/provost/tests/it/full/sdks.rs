//! The providers' own Python clients, which find the gateway by their usual variables.

use provost_scripted::Reply;
use provost_testkit::real::outside;

use crate::stage::owner;
use crate::user::KEY;

const AGENT: &str = r#"
import anthropic, openai
said, heard = [{"role": "user", "content": "Hi"}], []

claude, ask = anthropic.Anthropic(), dict(model="claude-sonnet-4-6", messages=said)
assert claude.messages.count_tokens(**ask).input_tokens > 0
heard.append(claude.messages.create(max_tokens=500, **ask).content[0].text)
with claude.messages.stream(max_tokens=500, **ask) as stream:
    heard.append(stream.get_final_text())

gpt, ask = openai.OpenAI(), dict(model="gpt-5", messages=said)
heard.append(gpt.chat.completions.create(**ask).choices[0].message.content)
chunks = gpt.chat.completions.create(stream=True, **ask)
heard.append("".join(chunk.choices[0].delta.content or "" for chunk in chunks))
heard.append(gpt.responses.create(model="gpt-5", input="Hi").output_text)
with gpt.responses.stream(model="gpt-5", input="Hi") as stream:
    heard.append(stream.get_final_response().output_text)

try:
    gpt.chat.completions.create(n=2, **ask)
except openai.BadRequestError as error:
    heard.append(error.body["message"].splitlines()[0][:57])
open("heard.txt", "w").write("\n".join(heard))
"#;

#[test]
fn the_anthropic_and_openai_sdks_work_unchanged_and_are_metered() {
    let reply = Reply::text("Good morning.").usage(20, 100);
    let mut user = owner(&[("agent.py", AGENT)]).with_replies(vec![reply]);
    user.set("OPENAI_BASE_URL", format!("{}/v1", user.server().url()));
    user.set("OPENAI_API_KEY", KEY);
    let sdks = outside("sdks").canonicalize().unwrap();
    user.set("PATH", format!("{}/bin:{}", sdks.display(), user.env["PATH"]));

    let run = user.json(&["run", "Greet", "--command", "python3 agent.py"], 0);
    let refusal = "Provost: the cost of a request with `n` cannot be bounded";
    assert_eq!(user.delivered(&run, "heard.txt"), "Good morning.\n".repeat(6) + refusal);
    let receipts = user.events("receipt");
    assert_eq!(receipts.len(), 6);
    assert!(receipts.iter().all(|it| it["measured"] == true && it["tokens_out"] == 100));
}

/// The gateway passes on fields that it does not know, and a new one may cost more than its bytes.
/// So each field of a newer client is weighed, against the `Protocol` for it, before it joins these.
const WEIGHED: [(&str, &str, &str); 3] = [
    (
        "anthropic.types.beta.message_create_params",
        "MessageCreateParamsBase",
        "betas billing_policy cache_control compaction container context_management diagnostics \
         fallback_credit_token fallbacks inference_geo max_tokens mcp_servers messages metadata \
         model output_config resumption server_timeout_minutes service_tier speed \
         stop_sequences system thinking thread tool_choice tools user_profile_id workspace_id",
    ),
    (
        "openai.types.chat.completion_create_params",
        "CompletionCreateParamsBase",
        "audio frequency_penalty function_call functions logit_bias logprobs \
         max_completion_tokens max_tokens messages metadata modalities model moderation n \
         parallel_tool_calls prediction presence_penalty prompt_cache_key prompt_cache_options \
         prompt_cache_retention reasoning_effort response_format safety_identifier seed \
         service_tier stop store stream_options temperature tool_choice tools top_logprobs \
         top_p user verbosity web_search_options",
    ),
    (
        "openai.types.beta.response_create_params",
        "ResponseCreateParamsBase",
        "access_programs background background_options betas context_management conversation \
         image include input instructions max_output_tokens max_tool_calls metadata model \
         moderation multi_agent parallel_tool_calls previous_response_id prompt \
         prompt_cache_key prompt_cache_options prompt_cache_retention reasoning \
         safety_identifier service_tier storage_routing store stream_options temperature text \
         tool_choice tools top_logprobs top_p truncation user",
    ),
];

#[test]
fn every_field_of_a_request_has_been_weighed_for_its_cost() {
    for (module, class, weighed) in WEIGHED {
        let program =
            format!("from {module} import {class} as it; print(*sorted(it.__annotations__))");
        let mut python = std::process::Command::new(outside("sdks").join("bin/python"));
        let ran = python.args(["-c", &program]).output().unwrap();
        let stderr = String::from_utf8_lossy(&ran.stderr);
        assert_eq!(String::from_utf8_lossy(&ran.stdout).trim(), weighed, "{module} {stderr}");
    }
}
