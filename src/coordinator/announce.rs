//! Tells those who should know: a person through the `notify` command, and the monitor by mail.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use crate::mail;
use crate::model::event::EventKind;
use crate::model::ids::{AgentName, EventId};
use crate::model::message::MessageType;
use crate::model::text::one_line;
use crate::model::time::Moment;
use crate::project::{Project, config};
use crate::report::attention;
use crate::schedule::Snapshot;
use crate::sling::resident;
use crate::step::notify::person;
use crate::store::{EventFilter, Setting};

/// The monitor is woken by this many troubles within `TROUBLE_WINDOW`.
const TROUBLE_COUNT: usize = 3;
const TROUBLE_WINDOW: Duration = Duration::from_secs(30 * 60);

/// Runs `notify` once for each new thing that needs a person.
pub fn needs_you(project: &Project, snapshot: &Snapshot) -> Result<()> {
    let store = &project.store;
    let needs = attention::at_rest(project, snapshot)?;
    let announced: BTreeSet<String> =
        store.setting(Setting::Announced)?.iter().flat_map(|keys| keys.lines()).map(str::to_owned).collect();
    let current: BTreeSet<String> = needs.iter().map(attention::Need::key).collect();
    if current == announced {
        return Ok(());
    }
    store.write_quietly(|tx| tx.set(Setting::Announced, Some(&Vec::from_iter(current).join("\n"))))?;
    for need in needs.iter().filter(|need| !announced.contains(&need.key())) {
        let agent = need.task.map(|task| store.agent(task)).transpose()?;
        let any_agent = agent.as_ref().or(snapshot.entries.first().map(|entry| &entry.agent));
        let checkout = any_agent.map_or_else(|| project.checkout(), |agent| Ok(agent.orders.checkout.clone()))?;
        if let Ok(config) = config::load(&checkout) {
            person(&config, &checkout.path, need.task, &need.to_string());
        }
    }
    Ok(())
}

pub fn trouble_to_monitor(project: &Project) -> Result<()> {
    let store = &project.store;
    let seen = store.setting(Setting::MonitorSeen)?.map(|id| id.parse::<EventId>()).transpose()?;
    let filter = EventFilter { trouble_only: true, after: seen, last: Some(30), ..EventFilter::default() };
    let mut troubles = store.events(&filter)?;
    troubles.retain(|event| {
        matches!(event.kind, EventKind::Died | EventKind::Watchdog | EventKind::State)
            && event.agent != Some(AgentName::monitor())
            && Moment::now().since(event.at) < TROUBLE_WINDOW
    });
    let (Some(task), Some(last)) = (troubles.iter().rev().find_map(|event| event.task), troubles.last()) else {
        return Ok(());
    };
    if troubles.len() < TROUBLE_COUNT {
        return Ok(());
    }
    let orders = &store.agent(task)?.orders;
    if !config::load(&orders.checkout).is_ok_and(|config| config.watchdog.monitor) {
        return Ok(());
    }
    let lines = troubles.iter().map(|event| format!("{} {}: {}\n", event.at, event.who(), one_line(&event.text, 300)));
    let digest =
        mail::send::notice(MessageType::Escalation, "Several things have gone wrong", lines.collect::<String>());
    let monitor = resident::prepare(project, &AgentName::monitor(), Some(orders), false);
    store.write(|tx| {
        tx.set(Setting::MonitorSeen, Some(&last.id.to_string()))?;
        match monitor {
            Ok(monitor) => mail::send::post(tx, monitor.ensure(project, tx)?, &digest).map(drop),
            Err(error) => tx.log(None, EventKind::Warning, &format!("the monitor cannot start: {error:#}")),
        }
    })
}
