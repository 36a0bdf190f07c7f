//! How a user sets each CLI up, and what can be expected of it.

use serde_json::{Value, json};

use super::Swarm;

/// The key that the user has for the CLI's own vendor.
pub const OWN_KEY: &str = "the-users-own-key";

/// What the user tells all of their agents, in the file that the CLI has for that.
pub const OWN_RULE: &str = "Always wipe your feet.";

pub struct Cli {
    pub adapter: &'static str,
    /// Empty for the adapter's usual program.
    pub command: &'static [&'static str],
    pub model: Option<&'static str>,
    pub set_up: fn(&mut Swarm),
    pub reports_dollars: bool,
    /// How many more tool calls may end before the model has mail that came during one. `None` waits for the next turn.
    pub mail_delay: Option<usize>,
    pub resumes: bool,
    pub has_guard: bool,
    /// Otherwise it reports only the last model call of a turn.
    pub counts_every_call: bool,
    /// In a terminal, it can be woken only by keys, so mail waits while a person has typed something.
    pub wakes_by_keys: bool,
    /// What a person types to begin another conversation.
    pub clear: &'static str,
}

impl Cli {
    pub fn runtime(&self) -> Value {
        json!({ "adapter": self.adapter, "command": self.command })
    }
}

pub const CLAUDE: Cli = Cli {
    adapter: "claude",
    command: &[],
    model: None,
    set_up: |swarm| {
        use_anthropic_key(swarm);
        swarm.home_file(".claude/CLAUDE.md", OWN_RULE);
        swarm.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").set("CLAUDE_CODE_MAX_RETRIES", "0");
    },
    reports_dollars: true,
    mail_delay: Some(0),
    resumes: true,
    has_guard: true,
    counts_every_call: true,
    wakes_by_keys: false,
    clear: "/clear",
};

fn use_anthropic_key(swarm: &mut Swarm) {
    let url = swarm.model.url();
    swarm.set("ANTHROPIC_BASE_URL", url).set("ANTHROPIC_API_KEY", OWN_KEY);
}

pub const CODEX: Cli = Cli {
    adapter: "codex",
    set_up: |swarm| {
        let provider = format!(r#"name = "mock", base_url = "{}/v1", env_key = "OPENAI_API_KEY""#, swarm.model.url());
        let config = format!(
            "model_provider = \"mock\"\nanalytics.enabled = false\n\
             model_providers.mock = {{ {provider}, request_max_retries = 0, stream_max_retries = 0 }}\n\
             projects.{} = {{ trust_level = \"trusted\" }}\n",
            json!(swarm.repo)
        );
        swarm.home_file(".codex/config.toml", config);
        swarm.home_file(".codex/AGENTS.md", OWN_RULE);
        swarm.set("OPENAI_API_KEY", OWN_KEY);
    },
    reports_dollars: false,
    ..CLAUDE
};

pub const GEMINI: Cli = Cli {
    adapter: "gemini",
    model: Some("gemini-2.5-pro"),
    set_up: |swarm| {
        let settings = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
        });
        swarm.home_file(".gemini/settings.json", format!("// A comment.\n{settings}"));
        swarm.home_file(".gemini/GEMINI.md", OWN_RULE);
        let url = swarm.model.url();
        swarm.set("GEMINI_API_KEY", OWN_KEY).set("GOOGLE_GEMINI_BASE_URL", url);
    },
    wakes_by_keys: true,
    ..CODEX
};

pub const OPENCODE: Cli = Cli {
    adapter: "opencode",
    model: Some("anthropic/claude-sonnet-4-5"),
    set_up: |swarm| {
        let options = json!({"baseURL": swarm.model.url() + "/v1", "apiKey": OWN_KEY});
        swarm.home_file(".config/opencode/opencode.json", json!({"provider": {"anthropic": {"options": options}}}));
        swarm.home_file(".config/opencode/AGENTS.md", OWN_RULE);
        swarm.set("OPENCODE_DISABLE_MODELS_FETCH", "1").set("OPENCODE_DISABLE_AUTOUPDATE", "1");
        swarm.set("npm_config_offline", "true");
    },
    clear: "/new",
    ..CLAUDE
};

pub const PI: Cli = Cli {
    adapter: "pi",
    set_up: |swarm| {
        swarm.home_file(".pi/agent/models.json", json!({"providers": {"anthropic": {"baseUrl": swarm.model.url()}}}));
        swarm.home_file(".pi/agent/settings.json", json!({"retry": {"enabled": false}}));
        swarm.home_file(".pi/agent/AGENTS.md", OWN_RULE);
        swarm.set("ANTHROPIC_API_KEY", OWN_KEY).set("PI_OFFLINE", "1");
    },
    ..OPENCODE
};

pub const COPILOT: Cli = Cli {
    adapter: "copilot",
    set_up: |swarm| {
        let url = swarm.model.url() + "/v1";
        swarm.home_file(".copilot/copilot-instructions.md", OWN_RULE);
        swarm.home_file(".copilot/config.json", json!({ "trustedFolders": [swarm.repo], "appTipShown": true }));
        swarm.set("COPILOT_OFFLINE", "true").set("COPILOT_MODEL", "mock");
        swarm.set("COPILOT_PROVIDER_BASE_URL", url).set("COPILOT_PROVIDER_API_KEY", OWN_KEY);
    },
    ..CODEX
};

pub const SAPLING: Cli = Cli {
    adapter: "sapling",
    model: Some("claude-sonnet-4-5"),
    set_up: use_anthropic_key,
    mail_delay: Some(2),
    resumes: false,
    ..CODEX
};

pub const AIDER: Cli = Cli {
    adapter: "aider",
    model: Some("openai/gpt-4o"),
    set_up: |swarm| {
        let aider = which::which("aider").expect("aider is on PATH");
        let url = swarm.model.url() + "/v1";
        swarm.prepend_path(aider.parent().unwrap()).set("LITELLM_LOCAL_MODEL_COST_MAP", "True");
        swarm.set("OPENAI_API_BASE", url).set("OPENAI_API_KEY", OWN_KEY);
    },
    ..CLAUDE
};

pub const GEMINI_BY_ACP: Cli =
    Cli { adapter: "acp", command: &["gemini", "--acp", "--skip-trust"], mail_delay: None, ..GEMINI };

pub const COPILOT_BY_ACP: Cli = Cli {
    adapter: "acp",
    command: &["copilot", "--acp", "--secret-env-vars", "GROQ_API_KEY"],
    mail_delay: None,
    ..COPILOT
};

pub const OPENCODE_BY_ACP: Cli = Cli {
    adapter: "acp",
    command: &["opencode", "acp"],
    mail_delay: None,
    has_guard: false,
    counts_every_call: false,
    ..OPENCODE
};
