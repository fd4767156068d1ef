//! Which tools the server says are read-only.

use std::borrow::Cow;
use std::collections::HashSet;

use evidence_canonical_json::Value;

#[derive(Default)]
pub(crate) struct Tools {
    read_only: HashSet<String>,
    changes: u64,
}

/// A `tools/list` that awaits its reply.
#[derive(Clone, Copy)]
pub(crate) struct Listing {
    /// How often the list had changed when it was sent.
    changes: u64,
    is_first_page: bool,
}

impl Tools {
    pub(crate) fn is_read_only(&self, name: &str) -> bool {
        self.read_only.contains(name)
    }

    pub(crate) fn changed(&mut self) {
        self.read_only.clear();
        self.changes += 1;
    }

    pub(crate) fn listing(&self, params: Value<'_>) -> Listing {
        Listing { changes: self.changes, is_first_page: params.field("cursor").is_null() }
    }

    pub(crate) fn learn(&mut self, listing: Listing, tools: Value<'_>) {
        if listing.changes != self.changes {
            return;
        }
        if listing.is_first_page {
            self.read_only.clear();
        }
        let read_only =
            tools.items().filter(|tool| tool.field("annotations").field("readOnlyHint").is_true());
        let names = read_only.filter_map(|tool| tool.field("name").as_str());
        self.read_only.extend(names.map(Cow::into_owned));
    }
}
