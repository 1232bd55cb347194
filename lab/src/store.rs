//! Direct access to etcd, which takes thousands of objects a second where the API server takes dozens.

use std::path::Path;

use anyhow::{Context, Result};
use prost::Message;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic_prost::ProstCodec;

use crate::background::Background;

/// etcd's limits on one transaction are 128 operations and 1.5 MiB.
const BATCH_OPERATIONS: usize = 128;
const BATCH_BYTES: usize = 1 << 20;

/// An object as the API server keeps it: Protobuf for built-in kinds, and JSON for custom ones.
#[derive(Clone, PartialEq, Message)]
pub struct Record {
    /// Such as `/registry/pods/shop/web-5f6d-x2x7k`.
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(bytes, tag = 5)]
    pub value: Vec<u8>,
}

/// A put's key and value, or a range's first key and end: the three requests number their fields alike.
#[derive(Clone, PartialEq, Message)]
struct Pair {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bytes, tag = 2)]
    second: Vec<u8>,
}

#[derive(Message)]
struct RangeResponse {
    #[prost(message, required, tag = 1)]
    header: Header,
    #[prost(message, repeated, tag = 2)]
    records: Vec<Record>,
}

#[derive(Message)]
struct Header {
    #[prost(int64, tag = 3)]
    revision: i64,
}

#[derive(Message)]
struct Compaction {
    #[prost(int64, tag = 1)]
    revision: i64,
}

#[derive(Message)]
struct Operation {
    #[prost(message, optional, tag = 2)]
    put: Option<Pair>,
}

#[derive(Message)]
struct Transaction {
    #[prost(message, repeated, tag = 2)]
    operations: Vec<Operation>,
}

/// etcd's keys, while nothing else uses them. See [`Lab::edit_store`](crate::Lab::edit_store).
pub struct Store<'a> {
    background: &'a Background,
    client: Grpc<Channel>,
}

impl<'a> Store<'a> {
    pub(crate) fn connect(background: &'a Background, socket: &Path) -> Result<Self> {
        let endpoint = Endpoint::from_shared(format!("unix://{}", socket.display()))?;
        let channel = background.run(async move { endpoint.connect().await.context("cannot reach etcd") })?;
        Ok(Self { background, client: Grpc::new(channel).max_decoding_message_size(usize::MAX) })
    }

    /// Every record whose key starts with `prefix`.
    pub fn read(&self, prefix: &str) -> Result<Vec<Record>> {
        Ok(self.call::<RangeResponse>("Range", starting_with(prefix))?.records)
    }

    /// Deletes every record whose key starts with `prefix`.
    pub fn delete(&self, prefix: &str) -> Result<()> {
        self.call("DeleteRange", starting_with(prefix))
    }

    /// Creates or replaces the records, whose keys must differ.
    pub fn write(&self, records: impl IntoIterator<Item = Record>) -> Result<()> {
        let (mut batch, mut bytes) = (Transaction::default(), 0);
        for Record { key, value } in records {
            if batch.operations.len() == BATCH_OPERATIONS || bytes + value.len() > BATCH_BYTES {
                self.call::<()>("Txn", std::mem::take(&mut batch))?;
                bytes = 0;
            }
            bytes += value.len();
            batch.operations.push(Operation { put: Some(Pair { key, second: value }) });
        }
        self.call("Txn", batch)
    }

    pub(crate) fn compact(&self) -> Result<()> {
        let Header { revision } = self.call::<RangeResponse>("Range", starting_with("/nothing"))?.header;
        self.call("Compact", Compaction { revision })
    }

    fn call<A: Message + Default + 'static>(&self, method: &str, message: impl Message + 'static) -> Result<A> {
        let (mut client, path) = (self.client.clone(), format!("/etcdserverpb.KV/{method}").parse()?);
        self.background.run(async move {
            client.ready().await?;
            let reply = client.unary(tonic::Request::new(message), path, ProstCodec::default()).await;
            Ok(reply.context("etcd refused a request")?.into_inner())
        })
    }
}

fn starting_with(prefix: &str) -> Pair {
    // No UTF-8 key has this byte.
    Pair { key: prefix.into(), second: [prefix.as_bytes(), &[0xff]].concat() }
}
