//! Conversions between the types that do the work and those of [`schema`](super::schema).

mod bodies;
mod containers;
mod findings;
mod observations;
mod values;
mod watch;

use std::fmt::Display;

/// A value that has a form in the schema.
pub trait Stored: Sized {
    type Saved;

    fn save(&self) -> Self::Saved;
    fn load(saved: Self::Saved) -> Result<Self, Incompatible>;
}

/// Stored state is sound, but has something in it that this release does not know.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Incompatible(pub String);

impl Incompatible {
    pub fn unknown(what: &str, name: impl Display) -> Self {
        Self(format!("unknown {what} `{name}`"))
    }
}

/// Implements [`Stored`] field for field. Every field must be named, so a new one does not compile until it is.
///
/// ```text
/// stored! { struct Grant { resource, is_write as writes } rebuilt { cache: Cache::of(&resource) } }
/// stored! { enum Origin { Unknown, Added as Put { by, certain as sure }, Copied(it) } }
/// stored! { struct Accounts(Vec<(Text, schema::Account)>) }
/// ```
///
/// `as` gives the schema's name for a type, field or variant where that differs. An expression under `rebuilt` sees
/// the other fields in their stored form.
macro_rules! stored {
    (struct $real:ident($saved:ty)) => {
        impl $crate::model::Stored for $real {
            type Saved = $saved;

            fn save(&self) -> Self::Saved {
                $crate::model::Stored::save(&self.0)
            }

            fn load(saved: Self::Saved) -> Result<Self, $crate::model::Incompatible> {
                $crate::model::Stored::load(saved).map(Self)
            }
        }
    };
    (struct $real:ident $(as $saved:ident)? { $($field:ident $(as $key:ident)?),* $(,)? }
        $(rebuilt { $($rebuilt:ident: $value:expr),* $(,)? })?
    ) => {
        stored!(@struct $real [$($saved)? $real] { $($field [$($key)? $field])* } { $($($rebuilt: $value),*)? });
    };
    (enum $real:ident $(as $saved:ident)? { $(
        $variant:ident $(as $name:ident)? $({ $($field:ident $(as $key:ident)?),* $(,)? })? $(($($item:ident),*))?
    ),* $(,)? }) => {
        stored!(@enum $real [$($saved)? $real] $(
            $variant [$($name)? $variant] $({ $($field [$($key)? $field])* })? $(($($item)*))?,
        )*);
    };
    // The first name in each pair of brackets is the schema's.
    (@struct $real:ident [$saved:ident $($_real:ident)?] { $($field:ident [$key:ident $($_field:ident)?])* }
        { $($rebuilt:ident: $value:expr),* }
    ) => {
        impl $crate::model::Stored for $real {
            type Saved = $crate::model::schema::$saved;

            fn save(&self) -> Self::Saved {
                let Self { $($field,)* $($rebuilt: _,)* } = self;
                Self::Saved { $($key: $crate::model::Stored::save($field),)* }
            }

            fn load(saved: Self::Saved) -> Result<Self, $crate::model::Incompatible> {
                $(let $field = saved.$key;)*
                Ok(Self { $($rebuilt: $value,)* $($field: $crate::model::Stored::load($field)?,)* })
            }
        }
    };
    (@enum $real:ident [$saved:ident $($_real:ident)?] $(
        $variant:ident [$name:ident $($_variant:ident)?]
        $({ $($field:ident [$key:ident $($_field:ident)?])* })? $(($($item:ident)*))?,
    )*) => {
        impl $crate::model::Stored for $real {
            type Saved = $crate::model::schema::$saved;

            fn save(&self) -> Self::Saved {
                match self {$(
                    Self::$variant $({ $($field),* })? $(($($item),*))? => Self::Saved::$name
                        $({ $($key: $crate::model::Stored::save($field)),* })?
                        $(($($crate::model::Stored::save($item)),*))?,
                )*}
            }

            fn load(saved: Self::Saved) -> Result<Self, $crate::model::Incompatible> {
                Ok(match saved {$(
                    Self::Saved::$name $({ $($key),* })? $(($($item),*))? => Self::$variant
                        $({ $($field: $crate::model::Stored::load($key)?),* })?
                        $(($($crate::model::Stored::load($item)?),*))?,
                )*})
            }
        }
    };
}
pub(crate) use stored;
