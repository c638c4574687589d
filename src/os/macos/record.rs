//! Declares a C struct by the few fields that are read from it, each with its offset.
//!
//! One declaration gives the decoder, an encoder for the tests' model of macOS, and the assertions against the
//! C headers. `layout` has the declarations.

/// A struct as the kernel copies it out.
pub trait Record: Sized {
    const SIZE: usize;
    /// Decodes one record. `None` unless `bytes` has exactly its size.
    fn decode(bytes: &[u8]) -> Option<Self>;
    #[cfg(test)]
    fn encode(&self) -> Vec<u8>;
}

/// Implements `Record` for integers, in the machine's byte order.
macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Record for $number {
            const SIZE: usize = size_of::<Self>();
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.try_into().ok().map(Self::from_ne_bytes)
            }
            #[cfg(test)]
            fn encode(&self) -> Vec<u8> {
                self.to_ne_bytes().to_vec()
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, i32);

impl<const LENGTH: usize> Record for [u8; LENGTH] {
    const SIZE: usize = LENGTH;
    fn decode(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok()
    }
    #[cfg(test)]
    fn encode(&self) -> Vec<u8> {
        self.to_vec()
    }
}

/// The string in a `char` array.
pub fn until_nul(field: &[u8]) -> &[u8] {
    field.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Declares records, each as `Name = c_struct[size] { field: type = c_field @ offset }`.
///
/// `@declare` makes the struct and its `Record` impl. `@compare` checks a record that is marked `in libc` against
/// that crate's declaration, in a build for macOS. `@conditions` writes the layout as C expressions, for a test.
macro_rules! records {
    ($($name:ident = $c:ident[$size:literal] $(in $krate:ident)? { $($fields:tt)* })*) => {
        $(records!(@declare $name $size { $($fields)* });)*
        $(records!(@compare [$($krate)?] $c $size { $($fields)* });)*

        #[cfg(test)]
        fn record_conditions() -> Vec<String> {
            [$(records!(@conditions $c $size { $($fields)* })),*].concat()
        }
    };
    (@declare $name:ident $size:literal { $($field:ident: $kind:ty = $($c:ident).+ @ $at:literal,)* }) => {
        pub struct $name {
            $(pub $field: $kind,)*
        }

        $(const _: () = assert!($at + <$kind>::SIZE <= $size);)*

        impl Record for $name {
            const SIZE: usize = $size;
            fn decode(bytes: &[u8]) -> Option<Self> {
                let bytes: &[u8; $size] = bytes.try_into().ok()?;
                Some(Self { $($field: Record::decode(&bytes[$at..][..<$kind>::SIZE])?,)* })
            }
            #[cfg(test)]
            fn encode(&self) -> Vec<u8> {
                let mut bytes = vec![0; $size];
                $(bytes[$at..][..<$kind>::SIZE].copy_from_slice(&self.$field.encode());)*
                bytes
            }
        }
    };
    (@compare [] $($unknown_to_libc:tt)*) => {};
    (@compare [$krate:ident] $c:ident $size:literal { $($field:ident: $kind:ty = $($path:ident).+ @ $at:literal,)* }) => {
        #[cfg(target_os = "macos")]
        const _: () = {
            assert!(size_of::<nix::$krate::$c>() == $size);
            $(assert!(std::mem::offset_of!(nix::$krate::$c, $($path).+) == $at);)*
        };
    };
    (@conditions $c:ident $size:literal { $($field:ident: $kind:ty = $($path:ident).+ @ $at:literal,)* }) => {
        vec![
            format!("sizeof(struct {}) == {}", stringify!($c), $size),
            $(format!("FIELD({}, {}, {}, {})", stringify!($c), [$(stringify!($path)),+].join("."), $at, <$kind>::SIZE),)*
        ]
    };
}

/// Declares constants under the names that they have in the headers, and writes them as C expressions for a test.
macro_rules! constants {
    ($($name:ident: $kind:ty = $value:expr;)*) => {
        $(pub const $name: $kind = $value;)*

        #[cfg(test)]
        fn constant_conditions() -> Vec<String> {
            vec![$(format!("{} == {}", stringify!($name), $name)),*]
        }
    };
}

pub(super) use {constants, records};
