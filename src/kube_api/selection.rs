//! Asks the API server which objects have some labels and fields.

use std::collections::BTreeSet;

use super::client::{Api, Filter, ListRequest, RequestError};
use super::{Discovery, LabelSelector};
use crate::model::{ObjectKey, Resource};

impl Api {
    /// `namespace` is empty for all of them. Only metadata is read.
    pub async fn select(
        &self,
        discovery: &Discovery,
        resource: &Resource,
        namespace: &str,
        labels: &LabelSelector,
        fields: Option<&str>,
    ) -> Result<BTreeSet<ObjectKey>, RequestError> {
        let endpoint = discovery.endpoints.get(resource).ok_or(RequestError::NotServed)?;
        let keys = async |filter: Filter| {
            let request =
                ListRequest { namespace, filter: &filter, is_whole: false, ..ListRequest::new(resource, endpoint) };
            let page = self.every_page(&request).await?;
            Ok::<BTreeSet<_>, RequestError>(page.items.into_iter().map(|item| item.state.key).collect())
        };
        let labelled = keys(Filter::Labels(labels.to_string())).await?;
        let Some(fields) = fields else { return Ok(labelled) };
        Ok(&labelled & &keys(Filter::Fields(fields.to_owned())).await?)
    }
}
