//! The builders that hold a module's optional arguments.

/// Declares a builder with a setter for each field. A field marked `into` takes whatever converts to its type.
macro_rules! builder {
    ($(#[$doc:meta])+ pub struct $name:ident {
        $($(#[$field_doc:meta])+ $field:ident $([$into:ident])?: $type:ty = $default:expr,)+
    }) => {
        $(#[$doc])+
        #[derive(Clone, Debug)]
        #[must_use]
        pub struct $name {
            $($field: $type,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        impl $name {
            /// PyTorch's defaults.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[$field_doc])+
                pub fn $field(mut self, value: builder!(@taken $($into)? $type)) -> Self {
                    self.$field = value$(.$into())?;
                    self
                }
            )+
        }
    };
    (@taken into $type:ty) => { impl Into<$type> };
    (@taken $type:ty) => { $type };
}
