//! Watches the ConfigMaps or Secrets of one name. A role can grant that without granting any other.

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use kube::Resource;
use kube::runtime::watcher::Event;
use serde::de::DeserializeOwned;

use super::api::{ApiError, WatchEvent, WatchFilter};
use super::kube_api::KubeApi;
use super::list_watch::list_and_watch;
use super::object::Kind;

impl KubeApi {
    /// In every namespace if none is given. After an error it tries again when next polled.
    pub(crate) fn watch_named<K: Resource + DeserializeOwned + Send + 'static>(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        name: &str,
    ) -> BoxStream<'static, Result<Event<K>, ApiError>> {
        let filter =
            WatchFilter { namespace: namespace.map(Into::into), name: Some(name.into()), label_selector: None };
        let convert = |event| async {
            Ok(match event {
                WatchEvent::ListStarted => Some(Event::Init),
                WatchEvent::Listed(object) => Some(Event::InitApply(object)),
                WatchEvent::ListEnded { .. } => Some(Event::InitDone),
                WatchEvent::Established => None,
                WatchEvent::Changed(object) => Some(Event::Apply(object)),
                WatchEvent::Removed(object) => Some(Event::Delete(object)),
            })
        };
        list_and_watch(self.clone(), kind, filter, None).try_filter_map(convert).boxed()
    }
}
