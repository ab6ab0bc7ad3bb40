//! How findings are stored. Kinds and causes are stored by the names that reports give them.

use super::{Incompatible, Stored, stored};
use crate::model::{
    BlindSpot, Cause, Confidence, EarlierCause, Evidence, Finding, FindingKind, GroupKey, History, Likeness, Remedy,
    Text,
};

stored! {
    struct Finding {
        kind,
        cause,
        object,
        roots,
        waits_on,
        amounts,
        denials,
        since,
        until,
        dismissed,
        dismissed_by,
        confidence,
        summary,
        brief,
        remedy,
        evidence,
        group,
        history,
    }
}
stored! { struct History { due, background, earlier_causes, involved, ending } }
stored! { struct EarlierCause { cause, summary, until } }
stored! { struct Remedy { advice, command } }
stored! { struct Evidence { audit_id, at, user, note } }
stored! { enum GroupKey { Object, Collection(it), Namespace, Roots(it) } }
stored! { struct Likeness { finalizers, user, quoted } }
stored! { struct BlindSpot { summary, remedy } }

macro_rules! by_name {
    ($($real:ident: $what:literal),*) => {$(
        impl Stored for $real {
            type Saved = Text;

            fn save(&self) -> Text {
                self.to_string().into()
            }

            fn load(name: Text) -> Result<Self, Incompatible> {
                Self::named(&name).ok_or_else(|| Incompatible::unknown($what, name))
            }
        }
    )*};
}
by_name!(FindingKind: "kind of finding", Cause: "cause", Confidence: "confidence");
