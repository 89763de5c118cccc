//! Hyperparameters by PyTorch's names: one form for Rust's builders, JavaScript's objects and saved state.

use crate::{
    Result,
    io::{Data, Dict},
};

/// Named hyperparameters. What is missing has its default, and what a reader does not know it ignores.
pub(crate) type Settings = Dict;

/// The type of a hyperparameter.
pub(crate) trait Setting: Sized {
    /// What a value must be, for an error's message.
    const WANTED: &str;

    fn from_data(data: &Data) -> Option<Self>;
    fn into_data(self) -> Data;
}

/// Implements [`Setting`] for each type, from what it wants, how it is read and how it is written.
macro_rules! impl_setting {
    ($($type:ty, $wanted:literal, |$data:ident| $from:expr, |$value:ident| $into:expr;)+) => {$(
        impl Setting for $type {
            const WANTED: &str = $wanted;

            fn from_data($data: &Data) -> Option<Self> {
                $from
            }

            fn into_data(self) -> Data {
                let $value = self;
                $into.into()
            }
        }
    )+};
}

impl_setting! {
    bool, "a boolean", |data| data.as_bool().ok(), |flag| flag;
    f64, "a finite number that is not negative",
        |data| data.as_float().ok().filter(|number| (0.0..f64::INFINITY).contains(number)),
        |number| number;
    usize, "a whole number",
        |data| data.as_int().ok()?.try_into().ok(),
        |count| i64::try_from(count).unwrap_or(i64::MAX);
    [f64; 2], "two numbers in [0, 1)",
        |data| list(data)?.try_into().ok().filter(|pair: &Self| pair.iter().all(|&number| number < 1.0)),
        |pair| pair.to_vec();
    Vec<usize>, "a list of whole numbers",
        |data| list(data),
        |counts| Vec::from_iter(counts.into_iter().map(usize::into_data));
}

fn list<T: Setting>(data: &Data) -> Option<Vec<T>> {
    data.as_list().ok()?.iter().map(T::from_data).collect()
}

/// The setting `name`, or else `default`.
pub(crate) fn read<T: Setting>(settings: &Settings, name: &str, default: Option<T>) -> Result<T> {
    let Some(data) = settings.get(name) else { return default.ok_or_else(|| error!(Value, "{name} is required")) };
    T::from_data(data).ok_or_else(|| error!(Value, "{name} must be {}, not {}", T::WANTED, shown(data)))
}

pub(crate) fn write(settings: &mut Settings, name: &str, value: impl Setting) {
    settings.insert(name, value.into_data());
}

/// `settings`, with `changes` in the place of what it has under their names.
pub(crate) fn overlaid(settings: &Settings, changes: &Settings) -> Settings {
    settings.iter().chain(changes.iter()).map(|(name, value)| (name, value.clone())).collect()
}

/// A value as an error quotes it.
pub(super) fn shown(data: &Data) -> String {
    match data {
        Data::Bool(flag) => flag.to_string(),
        Data::Int(int) => int.to_string(),
        Data::Float(float) => format!("{float:?}"),
        Data::Text(text) => format!("{text:?}"),
        Data::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(shown)).join(", ")),
        other => other.noun().into(),
    }
}

/// Declares a public builder of [`Settings`], and the plain struct that they are checked and read into.
///
/// In `pub struct Builder(required: Type) as Values { optional: Type = default, }`, the arguments of `Builder::new` are
/// in the parentheses, and its setters in the braces. `Values` has a field for each of both.
macro_rules! settings {
    (
        $(#[$doc:meta])+
        pub struct $builder:ident($($required:ident: $required_type:ty),*) as $values:ident {
            $($(#[$field_doc:meta])+ $field:ident: $type:ty = $default:expr,)*
        }
    ) => {
        $(#[$doc])+
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $builder(pub(crate) $crate::optim::settings::Settings);

        #[derive(Clone)]
        struct $values {
            $($required: $required_type,)*
            $($field: $type,)*
        }

        settings!(@default $builder $($required)*);

        const _: () = {
            use $crate::optim::settings::{Settings, read, write};

            impl $builder {
                /// With PyTorch's defaults for whatever is not set.
                pub fn new($($required: $required_type),*) -> Self {
                    Self(Settings::new())$(.with(stringify!($required), $required))*
                }

                $(
                    $(#[$field_doc])+
                    #[doc = concat!("\n\nThe default is `", stringify!($default), "`.")]
                    pub fn $field(self, value: $type) -> Self {
                        self.with(stringify!($field), value)
                    }
                )*

                fn with(mut self, name: &str, value: impl $crate::optim::settings::Setting) -> Self {
                    write(&mut self.0, name, value);
                    self
                }
            }

            impl $values {
                fn read(settings: &Settings) -> $crate::Result<Self> {
                    Ok(Self {
                        $($required: read(settings, stringify!($required), None)?,)*
                        $($field: read(settings, stringify!($field), Some($default))?,)*
                    })
                }

                #[allow(dead_code, reason = "only optimisers list their defaults")]
                fn defaults() -> Settings {
                    $builder(Settings::new())$(.$field($default))*.0
                }
            }
        };
    };

    (@default $builder:ident) => {
        impl Default for $builder {
            fn default() -> Self {
                Self::new()
            }
        }
    };
    (@default $builder:ident $($required:ident)+) => {};
}
