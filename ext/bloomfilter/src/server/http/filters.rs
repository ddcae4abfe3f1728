//! The routes that manage filters.

use std::sync::Arc;
use std::time::Duration;

use actix_http::{Request, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::body::Body;
use super::reply::{self, Outcome, Refusal, Reply};
use super::route::Address;
use super::target::Target;
use super::{Service, aside};
use crate::error::ensure;
use crate::filter::{Fingerprint, Options};
use crate::server::upkeep;
use crate::storage::durable::Durable;
use crate::storage::snapshot::Format;
use crate::{Error, Result};

const MAX_JSON_BYTES: usize = 64 << 10;
const DEFAULT_LEASE_SECONDS: u64 = 60;

pub fn list(service: &Service) -> Reply {
    let describe = |entry| {
        let target = Target { entry, rebuild: None };
        describe(&target).unwrap_or_else(
            |error| json!({ "name": target.entry.name, "error": error.to_string() }),
        )
    };
    reply::json(StatusCode::OK, &service.registry.all().into_iter().map(describe).collect())
}

pub fn info(service: &Service, address: &Address) -> Outcome {
    described(StatusCode::OK, &Target::at(service, address)?)
}

pub fn described(status: StatusCode, target: &Target) -> Outcome {
    Ok(reply::json(status, &describe(target)?))
}

fn describe(target: &Target) -> Result<Value> {
    let (filter, status) = (target.filter()?, target.entry.durable()?.status());
    let mut described = json!(filter.info());
    described["name"] = json!(target.entry.name);
    let completeness = filter.completeness();
    described["complete"] = json!(completeness.is_some());
    described["fingerprint"] = json!(completeness.map(|fingerprint| fingerprint.to_string()));
    described["rebuilding"] = json!(status.rebuilding);
    described["snapshot_age"] = json!(status.snapshot_age().as_secs_f64());
    described["journal_bytes"] = json!(status.journal_bytes);
    Ok(described)
}

pub async fn create(
    service: &Arc<Service>,
    request: &mut Request,
    address: Address<'static>,
) -> Outcome {
    let options: Options = fields(json_object(service, request).await?.into())?;
    let registry = service.registry.clone();
    let create = move || registry.open_or_create(&address.name, &options, Format::Native);
    let (entry, created) = aside(create).await?;
    options.admit(entry.durable()?.filter().plan())?;
    let status = if created { StatusCode::CREATED } else { StatusCode::OK };
    described(status, &Target { entry, rebuild: None })
}

pub async fn drop(service: &Service, address: Address<'static>) -> Outcome {
    let registry = service.registry.clone();
    aside(move || registry.drop_filter(&address.name)).await?;
    Ok(reply::text("DROPPED\n"))
}

pub async fn clear(service: &Service, address: &Address<'_>) -> Outcome {
    let target = Target::at(service, address)?;
    target
        .aside(|durable, name| durable.clear().inspect(|()| log::info!("{name}: cleared")))
        .await?;
    described(StatusCode::OK, &target)
}

pub async fn invalidate(service: &Service, address: &Address<'_>) -> Outcome {
    let target = Target::at(service, address)?;
    target.aside(|durable, _| durable.invalidate()).await?;
    described(StatusCode::OK, &target)
}

pub async fn save(service: &Service, address: &Address<'_>) -> Outcome {
    let target = Target::at(service, address)?;
    target.aside(|durable, name| upkeep::save(name, durable)).await?;
    described(StatusCode::OK, &target)
}

pub async fn begin_rebuild(
    service: &Service,
    request: &mut Request,
    address: &Address<'_>,
) -> Outcome {
    let mut given = json_object(service, request).await?;
    let lease = given.remove("lease").map_or(Some(DEFAULT_LEASE_SECONDS), |lease| lease.as_u64());
    let lease = lease.unwrap_or(0);
    ensure!((1..=3600).contains(&lease), Argument, "lease must be from 1 to 3600 whole seconds");
    let source = given.remove("source").unwrap_or_else(|| "".into());
    let source =
        source.as_str().ok_or_else(|| Error::Argument("source must be a string".into()))?;
    let fingerprint = Fingerprint::of(source.as_bytes());
    let options: Options = fields(given.into())?;
    let begin = move |durable: &Durable, name: &str| {
        durable
            .begin_rebuild(&options, fingerprint, Duration::from_secs(lease))
            .inspect(|_| log::info!("{name}: rebuild begun"))
    };
    let id = Target::at(service, address)?.aside(begin).await?;
    Ok(reply::json(StatusCode::CREATED, &json!({ "id": format!("{id:016x}"), "lease": lease })))
}

pub async fn commit_rebuild(service: &Service, address: &Address<'_>) -> Outcome {
    let (target, id) = (Target::at(service, address)?, address.rebuild.unwrap_or_default());
    target
        .aside(move |durable, name| {
            durable.commit_rebuild(id).inspect(|()| log::info!("{name}: rebuilt"))
        })
        .await?;
    described(StatusCode::OK, &Target { rebuild: None, ..target })
}

pub async fn abort_rebuild(service: &Service, address: &Address<'_>) -> Outcome {
    let (target, id) = (Target::at(service, address)?, address.rebuild.unwrap_or_default());
    target
        .aside(move |durable, _| {
            durable.abort_rebuild(id);
            Ok(())
        })
        .await?;
    Ok(reply::text("ABORTED\n"))
}

/// An empty body counts as an empty object.
async fn json_object(
    service: &Service,
    request: &mut Request,
) -> Result<Map<String, Value>, Refusal> {
    let (body, _) = Body::of(service, request).whole(service, MAX_JSON_BYTES).await?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii();
    let parsed = if body.is_empty() { Ok(Map::new()) } else { serde_json::from_slice(body) };
    Ok(parsed
        .map_err(|error| Error::Argument(format!("the body is not a JSON object: {error}")))?)
}

fn fields<T: DeserializeOwned>(object: Value) -> Result<T> {
    serde_path_to_error::deserialize(object).map_err(|error| Error::Argument(error.to_string()))
}
