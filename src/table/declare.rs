//! The `ops!` macro, which turns each row into an [`Op`](super::Op), Rust methods and an options builder.
//!
//! ```text
//! /// One line of docs.
//! [attribute(…), …]
//! pub fn name, in_place_name_(required: Type, …; optional: Type = default, …; keyword_only: Option<Type>, …) -> Tensor
//! kind { body }
//! backward NodeName { parameter: |grad, saved, …| gradient, … }
//! ```
//!
//! `docs/adding-an-op.md` explains each part.

macro_rules! ops {
    ($(
        $(#[doc = $doc:literal])+
        $([$($attribute:ident($($setting:expr),*)),+])?
        pub $(($scope:ident))? fn $name:ident $(, $in_place:ident)? ($($params:tt)*) -> $returns:tt
        $kind:ident $body:block
        $(backward $node:ident $gradients:tt)?
    )+) => {
        $(row! {
            @split [$($doc)+] [$($($attribute($($setting),*))+)?] [$($scope)?] $name [$($in_place)?] ($($params)*)
            $returns $kind $body [$($node $gradients)?]
        })+

        /// This file's part of the table.
        pub(super) fn list_rows(rows: &mut Vec<&'static $crate::table::Op>) {
            static ROWS: &[&$crate::table::Op] = pastey::paste!(&[$(&[<ROW_ $name:upper>]),+]);
            rows.extend(ROWS);
        }
    };
}

/// Makes the rows of the given child modules this module's own, with their options and choices.
macro_rules! rows_of {
    ($($module:ident),+ $(,)?) => {
        $(
            #[allow(unused_imports, reason = "a module's rows may have no options")]
            pub use $module::*;
        )+

        pub(super) fn list_rows(rows: &mut Vec<&'static $crate::table::Op>) {
            $($module::list_rows(rows);)+
        }
    };
}

/// The static [`Op`](super::Op) of one row, and by `methods!` its methods.
macro_rules! row {
    (
        @split $docs:tt $attributes:tt $scope:tt $name:ident $in_place:tt
        (
            $($required:ident: $required_type:ty),*
            $(; $($optional:ident: $optional_type:ty $(= $default:literal)?),*
            $(; $($keyword:ident: $keyword_type:ty $(= $keyword_default:literal)?),*)?)? $(,)?
        )
        $returns:tt $kind:ident $body:block $backward:tt
    ) => {
        row! {
            @define $docs $attributes $scope $name $in_place $returns $kind $body $backward
            [$($required)* $($($optional)*)?]
            [
                $($required: $required_type = [None],)*
                $($($optional: $optional_type = [Some(row!(@default $($default)?))],)*
                $($($keyword: $keyword_type = [Some(row!(@default $($keyword_default)?))],)*)?)?
            ]
        }
        methods! {
            $docs $scope $name $in_place $returns [$($required)*] [$($required: $required_type,)*]
            [$($($optional: $optional_type,)* $($($keyword: $keyword_type,)*)?)?]
        }
    };

    (
        @define [$($doc:literal)+] [$($attribute:ident($($setting:expr),*))*] $scope:tt $name:ident $in_place:tt
        $returns:tt $kind:ident $body:block $backward:tt [$($positional:ident)*]
        [$($param:ident: $type:ty = [$default:expr],)*]
    ) => { pastey::paste! {
        pub(super) static [<ROW_ $name:upper>]: $crate::table::Op = $crate::table::Op {
            name: stringify!($name),
            in_place_name: row!(@in_place $name $in_place),
            params: const { &[$($crate::table::Param {
                name: stringify!($param),
                kind: <$type as $crate::table::ParamType>::KIND,
                default: $default,
            }),*] },
            #[cfg(any(test, feature = "__js"))]
            positional: <[&str]>::len(&[$(stringify!($positional)),*]),
            returns: row!(@returns $returns),
            body: row!(@body $kind [$($param: $type,)*] $body),
            derivative: derivative!([$($param: $type,)*] $returns $backward),
            autocast: None,
            grows_in_place: false,
            places: row!(@places $scope $($param)*),
            #[cfg(any(test, feature = "__describe"))]
            about: $crate::table::About {
                #[cfg(all(target_family = "wasm", feature = "__describe"))]
                docs: concat!($($doc),+),
                rust_name: stringify!($name),
                module: module_path!(),
            },
        }$(.$attribute($($setting),*))*;
    }};

    (@default) => { $crate::table::Literal::None };
    (@default $literal:literal) => { $crate::table::Written($literal).literal() };

    (@in_place $name:ident [$in_place:ident]) => { Some(stringify!($in_place)) };
    (@in_place $name:ident []) => {
        if let [.., b'_'] = stringify!($name).as_bytes() { Some(stringify!($name)) } else { None }
    };

    (@places [crate] $($param:ident)*) => { 0 };
    (@places [] input $($param:ident)*) => { $crate::table::Op::TORCH | $crate::table::Op::METHOD };
    (@places [] $($param:ident)*) => { $crate::table::Op::TORCH };

    (@returns Tensor) => { $crate::table::Returns::Tensor };
    (@returns [Tensor]) => { $crate::table::Returns::List };
    (@returns ($first:ident, $second:ident?)) => {
        $crate::table::Returns::Fields(&[stringify!($first), concat!(stringify!($second), "?")])
    };
    (@returns ($($field:ident),+)) => { $crate::table::Returns::Fields(&[$(stringify!($field)),+]) };

    (@body compute $params:tt $body:block) => {
        $crate::table::Body::Compute(|args| {
            row!(@see args $params);
            #[allow(clippy::redundant_closure_call, reason = "the closure gives `return` in the body its own type")]
            let result: $crate::Result<_> = (|| $body)();
            result.map($crate::table::Returned::into_value)
        })
    };
    (@body $kind:ident $params:tt $body:block) => { pastey::paste! {
        $crate::table::Body::[<$kind:camel>](|args| {
            row!(@see args $params);
            $body
        })
    }};

    (@see $args:ident [$($param:ident: $type:ty,)*]) => {
        let [$($param),*] = $args else { $crate::table::mismatch() };
        $(let $param = <$type as $crate::table::ParamType>::see($param);)*
        $(row!(@read_by_dispatcher $param $param);)*
    };
    (@read_by_dispatcher inplace $param:ident) => { let _ = $param; };
    (@read_by_dispatcher $name:ident $param:ident) => {};
}

/// The typed face of a row. It is a method if the first parameter is `input`, else an associated function.
macro_rules! methods {
    (
        $docs:tt $scope:tt $name:ident $in_place:tt $returns:tt
        [input $($rest:ident)*] [$first:ident: $first_type:ty, $($required:tt)*] $optional:tt
    ) => {
        methods!(@forms $docs $scope $name $in_place $returns [self] [$($required)*] $optional);
    };
    ($docs:tt $scope:tt $name:ident $in_place:tt $returns:tt $names:tt $required:tt $optional:tt) => {
        methods!(@forms $docs $scope $name $in_place $returns [] $required $optional);
    };

    (
        @forms $docs:tt $scope:tt $name:ident [$($in_place:ident)?] $returns:tt $receiver:tt $required:tt $optional:tt
    ) => {
        methods!(@options $scope $name $optional);
        methods!(@form $docs $scope $name $name false $returns $receiver $required $optional);
        $(methods!(
            @form [concat!("The in-place form of [`Tensor::", stringify!($name), "`].")]
            $scope $name $in_place true $returns $receiver $required $optional
        );)?
    };

    (
        @form [$($doc:expr)+] [$($scope:ident)?] $row:ident $name:ident $in_place:literal $returns:tt [$($self:ident)?]
        [$($param:ident: $type:ty,)*] $optional:tt
    ) => {
        impl $crate::Tensor {
            $(#[doc = $doc])+
            #[allow(clippy::too_many_arguments, clippy::should_implement_trait, reason = "the signature is PyTorch's")]
            #[allow(dead_code, reason = "an internal row may be called in one of its forms only")]
            pub $(($scope))? fn $name(
                $(&$self,)? $($param: impl $crate::table::IntoArg<$type>),*
            ) -> $crate::Result<methods!(@type $returns)> {
                // `call` empties it, so the code to drop it can be left out of every method.
                let given = &mut *std::mem::ManuallyDrop::new([$($param.into_arg()),*]);
                let row = pastey::paste!(&[<ROW_ $row:upper>]);
                $crate::dispatch::call(row, $in_place, methods!(@receiver $($self)?), given, &mut [])
            }
        }
        methods!(@with [$($scope)?] $row $name $in_place $returns [$($self)?] [$($param: $type,)*] $optional);
    };

    (@with $scope:tt $row:ident $name:ident $in_place:literal $returns:tt $receiver:tt $required:tt []) => {};
    (
        @with [$($scope:ident)?] $row:ident $name:ident $in_place:literal $returns:tt [$($self:ident)?]
        [$($param:ident: $type:ty,)*] $optional:tt
    ) => { pastey::paste! {
        impl $crate::Tensor {
            #[doc = concat!("[`Tensor::", stringify!($name), "`] with its optional arguments.")]
            #[allow(non_snake_case, clippy::too_many_arguments, reason = "`add_` gives `add__with`")]
            #[allow(dead_code, reason = "an internal row may be called in one of its forms only")]
            pub $(($scope))? fn [<$name _with>](
                $(&$self,)? $($param: impl $crate::table::IntoArg<$type>,)* options: [<$row:camel Options>],
            ) -> $crate::Result<methods!(@type $returns)> {
                let given = &mut *std::mem::ManuallyDrop::new([$($param.into_arg()),*]);
                let options = &mut *std::mem::ManuallyDrop::new(options.0);
                $crate::dispatch::call(&[<ROW_ $row:upper>], $in_place, methods!(@receiver $($self)?), given, options)
            }
        }
    }};

    (@options $scope:tt $name:ident []) => {};
    (@options [$($scope:ident)?] $name:ident [$($param:ident: $type:ty,)+]) => { pastey::paste! {
        #[doc = concat!(
            "The optional arguments of [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ")."
        )]
        #[derive(Clone)]
        #[must_use]
        pub $(($scope))? struct [<$name:camel Options>](
            [Option<$crate::table::Value>; [$(stringify!($param)),+].len()],
        );

        #[allow(dead_code, reason = "an internal row may leave an option at its default")]
        impl [<$name:camel Options>] {
            const NAMES: &[&str] = &[$(stringify!($param)),+];

            /// PyTorch's defaults.
            pub fn new() -> Self {
                Self([const { None }; _])
            }

            $(
                #[doc = concat!("Sets `", stringify!($param), "`.")]
                #[allow(clippy::wrong_self_convention, reason = "the name is PyTorch's")]
                pub fn $param(mut self, value: impl $crate::table::IntoArg<$type>) -> Self {
                    self.0[const { $crate::table::position(Self::NAMES, stringify!($param)) }] = Some(value.into_arg());
                    self
                }
            )+
        }

        impl Default for [<$name:camel Options>] {
            fn default() -> Self {
                Self::new()
            }
        }
    }};

    (@receiver) => { None };
    (@receiver $self:ident) => { Some($self) };

    (@type Tensor) => { $crate::Tensor };
    (@type [Tensor]) => { Vec<$crate::Tensor> };
    (@type ($first:ident, $second:ident)) => { ($crate::Tensor, $crate::Tensor) };
    (@type ($first:ident, $second:ident?)) => { ($crate::Tensor, Option<$crate::Tensor>) };
    (@type ($first:ident, $second:ident, $third:ident)) => { ($crate::Tensor, $crate::Tensor, $crate::Tensor) };
}

/// Builds a row's [`Derivative`](crate::autograd::Derivative). What a gradient's closure lists is what gets saved.
macro_rules! derivative {
    ($params:tt $returns:tt []) => { None };
    ($params:tt Tensor $backward:tt) => { derivative!($params (result) $backward) };
    ($params:tt [Tensor] $backward:tt) => { derivative!($params (result) $backward) };
    (
        [$($param:ident: $type:ty,)*] ($($output:ident),+)
        [$node:ident { $($input:ident: |$($used:ident $(: $used_type:ty)?),*| $gradient:expr),+ $(,)? }]
    ) => {{
        use $crate::{autograd::{Derivative, Gradient, IntoGradients, Load, Recall}, table::position};
        const SLOTS: &[&str] = &[$(stringify!($param),)* $(stringify!($output),)+ "grad", "grads", "memo"];
        static DERIVATIVE: Derivative = Derivative {
            name: stringify!($node),
            gradients: &[$(Gradient {
                param: position(SLOTS, stringify!($input)),
                uses: 0 $(| 1 << position(SLOTS, stringify!($used)))*,
            }),+],
            compute: |context, param| {
                $(
                    #[allow(unused_variables, clippy::let_unit_value)]
                    let $param = <$type as Recall>::recall(context, const { position(SLOTS, stringify!($param)) });
                )*
                $(if param == const { position(SLOTS, stringify!($input)) } {
                    $(
                        let $used: derivative!(@type $($used_type)?) =
                            Load::load(context, const { position(SLOTS, stringify!($used)) })?;
                    )*
                    return IntoGradients::into_gradients($gradient);
                })+
                $crate::table::mismatch()
            },
        };
        Some(&DERIVATIVE)
    }};

    (@type) => { $crate::Tensor };
    (@type $type:ty) => { $type };
}
