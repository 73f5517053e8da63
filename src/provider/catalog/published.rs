//! Reads the data that the genai-prices project publishes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::{Date, Time};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::listing::ListedPrices;
use super::names;
use super::others::{OtherModel, TimedPrices};
use crate::experiment::arm::Provider;
use crate::experiment::money::Usd;
use crate::provider::endpoint::client_for;
use crate::provider::prices::{Prices, Rates, Tariff, Tier, WEB_SEARCH, times};

pub const USUAL_PLACE: &str = "https://genai-prices.pydantic.dev/v1/prices";
const MAX_BYTES: usize = 32 << 20;

/// Models that don't write text, or that were retired before coding agents came.
static LEFT_OUT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "image|audio|realtime|tts|transcribe|-search|deep-research|computer-use|vision\
        |safeguard|ft[:-]|:extended|^(ada|babbage|curie|davinci|text-|gpt-3|claude-(2|v1)$)\
        |^gpt-4(-|$)";
    Regex::new(pattern).expect("a valid pattern")
});

/// Other vendors' lists, each with how the ids of the vendor's own text models start. Qwen's maker
/// has no list.
const OTHER_VENDORS: [(&str, &str); 10] = [
    ("google", "gemini-"),
    ("deepseek", ""),
    ("x-ai", ""),
    ("mistral", ""),
    ("moonshotai", "kimi-"),
    ("zai", ""),
    ("minimax", ""),
    ("meta", ""),
    ("cohere", "command"),
    ("openrouter", "qwen/qwen3-coder"),
];
const OTHERS_LEFT_OUT: [&str; 8] =
    ["live", "embed", "voice", "voxtral", "ocr", "robotics", "banana", "omni"];

type Fields = Map<String, Value>;

/// A set of prices, with the conditions under which it holds.
#[derive(Deserialize)]
struct Conditional {
    #[serde(default)]
    when: Fields,
    constraint: Option<Constraint>,
    prices: Fields,
}

#[derive(Deserialize)]
struct Constraint {
    start_date: Date,
}

impl Conditional {
    fn since(&self) -> Option<Date> {
        self.constraint.as_ref().map(|constraint| constraint.start_date)
    }

    fn mode(&self) -> Option<&str> {
        let mode = self.when.get("service_tier").or(self.when.get("speed"))?.as_str()?;
        (self.when.len() == 1 && !["default", "standard"].contains(&mode)).then_some(mode)
    }
}

pub async fn fetch(source: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.starts_with("https://") || source.starts_with("http://") {
        let url = source.parse()?;
        let client = client_for(&url).timeout(Duration::from_secs(60)).build()?;
        let mut response = client.get(url).send().await?.error_for_status()?;
        while let Some(chunk) = response.chunk().await?
            && bytes.len() <= MAX_BYTES
        {
            bytes.extend(chunk);
        }
    } else {
        std::fs::File::open(source)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    Ok(bytes)
}

pub fn parse(bytes: &[u8]) -> Result<(Vec<ListedPrices>, Vec<OtherModel>)> {
    let data: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)?;
    let providers = data.get("providers").unwrap_or(&data).as_array();
    let mut listings = Vec::new();
    let mut others = Vec::new();
    for entry in providers.context("it is not a list of providers")? {
        let provider = match entry["id"].as_str() {
            Some("anthropic") => Provider::Anthropic,
            Some("openai") => Provider::OpenAi,
            _ => {
                others.extend(other_models(entry));
                continue;
            }
        };
        for model in entry["models"].as_array().into_iter().flatten() {
            let id = model["id"].as_str().context("a model has no id")?;
            if !LEFT_OUT.is_match(id) {
                listings.extend(listing(provider, id, model).with_context(|| id.to_owned())?);
            }
        }
    }
    ensure!(!listings.is_empty(), "it has no text model of Anthropic or OpenAI");
    Ok((listings, others))
}

/// A model whose prices we can't read stays unpriced.
fn other_models(vendor: &Value) -> impl Iterator<Item = OtherModel> {
    let start = OTHER_VENDORS.iter().find(|(id, _)| vendor["id"] == *id).map(|(_, start)| *start);
    vendor["models"].as_array().into_iter().flatten().filter_map(move |model| {
        let id = model["id"].as_str()?;
        let is_left_out = LEFT_OUT.is_match(id) || OTHERS_LEFT_OUT.iter().any(|it| id.contains(it));
        if !id.starts_with(start?) || is_left_out {
            return None;
        }
        let prices = timed_prices(&model["prices"])?;
        Some(OtherModel { id: id.to_owned(), aliases: aliases(id, model), prices })
    })
}

/// Peak hours hold from the date that is listed before them.
fn timed_prices(published: &Value) -> Option<Vec<TimedPrices>> {
    let sets = published.as_array().map_or(std::slice::from_ref(published), Vec::as_slice);
    let mut since = None;
    let timed = |set: &Value| {
        let stated = |name: &str| set["constraint"][name].as_str();
        let time = |name| stated(name)?.trim_end_matches('Z').parse::<Time>().ok();
        let hours = time("start_time").zip(time("end_time"));
        if hours.is_none() && !set["constraint"].is_null() {
            since = Some(stated("start_date")?.parse().ok()?);
        }
        let fields = set.get("prices").unwrap_or(set).as_object()?;
        let standard = tariff(Provider::OpenAi, fields).ok()?;
        Some(TimedPrices { hours, prices: Prices { since, standard, ..Prices::default() } })
    };
    sets.iter().map(timed).collect()
}

fn aliases(id: &str, model: &Value) -> Vec<String> {
    let mut aliases = Vec::new();
    exact_names(&model["match"], &mut aliases);
    let mut spellings = BTreeSet::from([names::plain(id)]);
    aliases.retain(|alias| spellings.insert(names::plain(alias)));
    aliases
}

fn listing(provider: Provider, id: &str, model: &Value) -> Result<Option<ListedPrices>> {
    let standard: Vec<Conditional> = match &model["prices"] {
        Value::Object(prices) => {
            vec![Conditional { when: Fields::new(), constraint: None, prices: prices.clone() }]
        }
        list => Vec::deserialize(list)?,
    };
    let priced = |set: &Conditional| {
        ["input_mtok", "output_mtok"].iter().all(|name| set.prices.contains_key(*name))
    };
    if standard.is_empty() || !standard.iter().all(priced) {
        return Ok(None);
    }
    let variants = model["price_variants"].as_array().into_iter().flatten();
    // A mode under a condition that we don't know stays unpriced, and so is refused.
    let variants = variants.filter_map(|variant| Conditional::deserialize(variant).ok());
    let variants: Vec<Conditional> = variants.filter(|variant| variant.mode().is_some()).collect();
    let days: BTreeSet<_> =
        standard.iter().chain(&variants).map(Conditional::since).chain([None]).collect();
    let prices = days.into_iter().map(|day| prices_on(day, provider, &standard, &variants));
    Ok(Some(ListedPrices {
        id: id.to_owned(),
        provider,
        aliases: aliases(id, model),
        context_window: model["context_window"].as_u64(),
        prices: prices.collect::<Result<_>>()?,
    }))
}

/// Prefixes and patterns are left out: they would give a new model an old one's prices.
fn exact_names(rule: &Value, names: &mut Vec<String>) {
    names.extend(rule["equals"].as_str().map(str::to_owned));
    for rule in rule["or"].as_array().into_iter().flatten() {
        exact_names(rule, names);
    }
}

/// Of standard prices the last that holds wins, and of a mode's the first.
fn prices_on(
    day: Option<Date>,
    provider: Provider,
    standard: &[Conditional],
    variants: &[Conditional],
) -> Result<Prices> {
    let base = &standard.iter().rfind(|set| set.since() <= day).unwrap_or(&standard[0]).prices;
    let mut modes: BTreeMap<&str, Fields> = BTreeMap::new();
    for variant in variants.iter().rev().filter(|variant| variant.since() <= day) {
        let fields = modes.entry(variant.mode().unwrap_or_default());
        fields.or_insert_with(|| base.clone()).extend(variant.prices.clone());
    }
    let mut prices = Prices { since: day, standard: tariff(provider, base)?, ..Prices::default() };
    for (mode, fields) in modes {
        prices.modes.insert(mode.to_owned(), tariff(provider, &fields)?);
    }
    if let Some(thousand) = price(base, "web_searches_kcount", 0)? {
        prices.tools_usd.insert(WEB_SEARCH.to_owned(), times(thousand, 0.001));
    }
    Ok(prices)
}

fn tariff(provider: Provider, fields: &Fields) -> Result<Tariff> {
    let rates = |prompt: u64| -> Result<Rates> {
        let of = |name| price(fields, name, prompt);
        let input = of("input_mtok")?.context("no input price")?;
        let output = of("output_mtok")?.context("no output price")?;
        let usual_write = (provider == Provider::Anthropic).then(|| times(input, 1.25));
        let write = of("cache_write_mtok")?.or(usual_write);
        let rates = Rates::completed(input, output, of("cache_read_mtok")?, write);
        let cache_write_1h_usd = of("cache_write_1h_mtok")?.unwrap_or(rates.cache_write_1h_usd);
        Ok(Rates { cache_write_1h_usd, ..rates })
    };
    let starts: BTreeSet<u64> = fields.values().flat_map(tiers).map(|(start, _)| start).collect();
    let tier =
        |start: u64| Ok(Tier { above_tokens: start, rates: rates(start.saturating_add(1))? });
    Ok(Tariff { rates: rates(0)?, tiers: starts.into_iter().map(tier).collect::<Result<_>>()? })
}

fn tiers(price: &Value) -> impl Iterator<Item = (u64, &Value)> {
    let tiers = price["tiers"].as_array().into_iter().flatten();
    tiers.filter_map(|tier| Some((tier["start"].as_u64()?, &tier["price"])))
}

fn price(fields: &Fields, name: &str, prompt: u64) -> Result<Option<Usd>> {
    let Some(field) = fields.get(name).filter(|field| !field.is_null()) else { return Ok(None) };
    let tier = tiers(field).filter(|(start, _)| prompt > *start).max_by_key(|(start, _)| *start);
    let stated = tier.map(|(_, price)| price).or(field.get("base")).unwrap_or(field);
    let dollars = stated.as_f64().or_else(|| stated.as_str()?.parse().ok());
    match dollars.and_then(Usd::from_dollars) {
        None => bail!("{name} is not a price"),
        price => Ok(price),
    }
}
