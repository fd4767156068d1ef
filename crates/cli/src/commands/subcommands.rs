/// Declares a set of subcommands, each of which is run by its arguments' own `run`.
macro_rules! subcommands {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident($arguments:ty) $(if $feature:literal)?,)* }) => {
        $(#[$doc])*
        #[derive(Debug, clap::Subcommand)]
        pub(crate) enum $name {
            $($(#[cfg(feature = $feature)])? $(#[$attribute])* $variant($arguments),)*
        }

        impl $name {
            pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$variant(arguments) => arguments.run(context),)*
                }
            }
        }
    };
}
