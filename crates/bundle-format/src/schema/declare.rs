//! Turns the declarations into views, builders and the two enums over them.

macro_rules! declare {
    (
        events { $($(#[$doc:meta])* $event:ident = $type_name:literal $fields:tt)* }
        parts { $($(#[$part_doc:meta])* $part:ident $part_fields:tt)* }
    ) => {
        $(declare!($(#[$doc])* $event $fields);)*
        $(declare!($(#[$part_doc])* $part $part_fields);)*

        /// The builder of each view. Its methods have the names of the view's.
        pub mod build {
            $($(#[$doc])* pub type $event = super::Builder<super::$event<'static>>;)*
            $($(#[$part_doc])* pub type $part = super::Builder<super::$part<'static>>;)*
        }

        /// The types of event that the format defines.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum EventKind {
            $($(#[$doc])* $event,)*
            /// A type that this version does not know. Readers accept it.
            Unknown,
        }

        /// An event's `data`, by its type. Match on it without a catch-all arm, and the compiler
        /// will show each place that a new type concerns.
        #[derive(Debug, Clone, Copy)]
        pub enum Body<'a> {
            $($(#[$doc])* $event($event<'a>),)*
            /// A type that this version does not know.
            Unknown(Value<'a>),
        }

        impl EventKind {
            /// Every type that this version knows.
            pub const ALL: &[Self] = &[$(Self::$event),*];

            /// The kind that a line's `type` names.
            pub fn named(name: &str) -> Self {
                match name {
                    $($type_name => Self::$event,)*
                    _ => Self::Unknown,
                }
            }

            /// The `type` of such a line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$event => $type_name,)*
                    Self::Unknown => "unknown",
                }
            }

            /// The view of such an event's `data`.
            pub fn body(self, data: Value<'_>) -> Body<'_> {
                match self {
                    $(Self::$event => Body::$event($event(data)),)*
                    Self::Unknown => Body::Unknown(data),
                }
            }
        }

        $(impl From<build::$event> for EventData {
            fn from(builder: build::$event) -> Self {
                Self { kind: EventKind::$event, data: builder.untyped() }
            }
        })*
    };
    ($(#[$doc:meta])* $view:ident { $($field:ident: $type:ty = $key:literal, $about:literal;)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub struct $view<'a>(pub(crate) Value<'a>);

        impl<'a> $view<'a> {
            $(#[doc = $about]
            pub fn $field(self) -> $type {
                ReadField::read(self.0, key!($key))
            })*
        }

        impl<'a> FromJson<'a> for $view<'a> {
            const EXPECTED: &'static str = "an object";

            fn from_json(value: Value<'a>) -> Option<Self> {
                Some(Self(value))
            }
        }

        impl<'a> Builder<$view<'a>> {
            $(#[doc = $about]
            pub fn $field(self, value: impl Fills<$type>) -> Self {
                self.with(key!($key), value.stored())
            })*
        }
    };
}

pub(super) use declare;
