//! Which keys a child process gets.

use anyhow::{Context, Result};

use super::setup::GATEWAY_TOKEN;
use super::{ADAPTERS, Adapter, Gateway, Runtime};
use crate::model::config::{Billing, Config};
use crate::model::failure::failure;
use crate::sys::environment::{self, Changes};

/// CLIs such as Pi and OpenCode reach many providers.
const OTHER_PROVIDERS_KEYS: [&str; 14] = [
    "AI_GATEWAY_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "CEREBRAS_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GROQ_API_KEY",
    "KIMI_API_KEY",
    "MINIMAX_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
    "ZAI_API_KEY",
];

/// Whether the adapter's CLI is paid for by a subscription, and not by the token.
pub fn on_subscription(config: &Config, adapter: &dyn Adapter) -> bool {
    match config.billing {
        Billing::Api => false,
        Billing::Subscription => true,
        Billing::Auto => std::env::home_dir().is_some_and(|home| adapter.has_subscription(&home)),
    }
}

/// Removes what no child may see: the gateways' tokens, and the API keys of a CLI that has a subscription.
pub fn withheld(config: &Config) -> Changes {
    let mut changes = Changes::default();
    for provider in config.providers.values() {
        changes.remove(&provider.token_env);
    }
    for (_, adapter) in ADAPTERS {
        let keys = adapter.api_keys();
        if keys.iter().any(|key| environment::get(key).is_some()) && on_subscription(config, *adapter) {
            for key in keys {
                changes.remove(key);
            }
        }
    }
    changes
}

/// Every variable that pays for a model. An agent CLI needs them, and the commands that it runs do not.
pub fn all_keys() -> impl Iterator<Item = &'static str> {
    ADAPTERS
        .iter()
        .flat_map(|(_, adapter)| adapter.api_keys())
        .copied()
        .chain(["CLAUDE_CODE_OAUTH_TOKEN", GATEWAY_TOKEN])
        .chain(OTHER_PROVIDERS_KEYS)
}

/// The gateway that a model's name selects. Only a configured provider's prefix does.
pub fn gateway(config: &Config, model: Option<&str>) -> Result<Option<Gateway>> {
    let Some((name, model)) = model.and_then(|model| model.split_once('/')) else { return Ok(None) };
    let Some(provider) = config.providers.get(name) else { return Ok(None) };
    let variable = &provider.token_env;
    let token = environment::get(variable).ok_or_else(|| {
        failure(
            format!("the provider `{name}` needs a token in {variable}, which is not set"),
            "export it, then run `sw coordinator stop` and `sw coordinator start`",
        )
    })?;
    Ok(Some(Gateway { base_url: provider.base_url.clone(), token, model: model.to_owned() }))
}

/// The model as the CLI is to be asked for it, the gateway if there is one, and the variables that lead there.
pub struct Connection {
    pub model: Option<String>,
    pub gateway: Option<Gateway>,
    pub environment: Changes,
}

pub fn connect(config: &Config, runtime: &Runtime, model: Option<&str>) -> Result<Connection> {
    let gateway = gateway(config, model)?;
    let mut environment = Changes::default();
    if let Some(gateway) = &gateway {
        for key in all_keys() {
            environment.remove(key);
        }
        let pointed = runtime.adapter.use_gateway(gateway, &mut environment);
        pointed.with_context(|| format!("the runtime `{}` cannot use {}", runtime.name, model.unwrap_or_default()))?;
    }
    let model = gateway.as_ref().map(|gateway| gateway.model.as_str()).or(model).map(str::to_owned);
    Ok(Connection { model, gateway, environment })
}
