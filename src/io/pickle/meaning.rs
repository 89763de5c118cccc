//! What the objects of a pickle stand for.

use std::cell::Cell;

use super::machine::{Id, Object, Pickle, damaged};
use crate::{
    DType, Device, Dims, Result, Scalar, Tensor,
    io::{
        Data, Dict,
        data::MAX_DEPTH,
        elements::{Encoding, file_size, window_on},
        npy,
        source::{MAX_HEADER_BYTES, MAX_VALUES, Stream},
    },
    tensor::Window,
};

/// PyTorch's classes of storage, in the order of [`DType::ALL`].
const STORAGE_CLASSES: [&str; 10] =
    ["Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double"];

/// A storage that a pickle refers to.
pub(crate) struct StorageRef {
    pub key: String,
    pub encoding: Encoding,
    pub count: usize,
}

/// Gives the elements of a storage: the same ones each time that it is asked for the same key.
pub(crate) type Storages<'a> = &'a dyn Fn(&StorageRef) -> Result<Window>;

impl Pickle<'_> {
    /// Every storage that it refers to, as its class types it.
    pub fn storages(&self) -> Result<Vec<StorageRef>> {
        let is_storage = |id: &Id| matches!(self.objects[*id], Object::Persistent(_));
        (0..self.objects.len()).filter(is_storage).map(|id| self.storage(id)).collect()
    }

    /// Its value, with its tensors on `device`.
    pub fn to_data(&self, storages: Storages, device: Device) -> Result<Data> {
        let values = (FREE_VALUES + VALUES_PER_BYTE * self.length as u64).min(MAX_VALUES as u64);
        let budget = Cell::new(values * VALUE_BYTES + MAX_HEADER_BYTES.min(self.length as u64));
        Translator { pickle: self, storages, device, budget }.value(self.root, 0)
    }

    // Each of these reads an object as one kind of thing. A pickle that has another kind there is damaged.

    fn list(&self, id: Id) -> Result<&[Id]> {
        if let Object::List(items) = &self.objects[id] { Ok(items) } else { Err(damaged()) }
    }

    fn text(&self, id: Id) -> Result<String> {
        if let Object::Text(text) = self.objects[id] {
            Ok(String::from_utf8_lossy(text).into())
        } else {
            Err(damaged())
        }
    }

    /// Text that names something. It is copied at each use, so it must be short.
    fn name(&self, id: Id) -> Result<String> {
        if let Object::Text(name) = self.objects[id] { short_text(name) } else { Err(damaged()) }
    }

    fn size(&self, id: Id) -> Result<usize> {
        if let Object::Int(size) = self.objects[id] { file_size(size) } else { Err(damaged()) }
    }

    fn sizes(&self, id: Id) -> Result<Dims> {
        let sizes = match self.call(id) {
            Ok((name, &[sizes])) if name == "torch.Size" => sizes,
            _ => id,
        };
        self.list(sizes)?.iter().map(|&size| self.size(size)).collect()
    }

    fn global(&self, id: Id) -> Result<String> {
        let Object::Global(module, name) = self.objects[id] else { return Err(damaged()) };
        let module = short_text(module)?.replace("__builtin__", "builtins").replace("numpy._core", "numpy.core");
        Ok(format!("{module}.{}", short_text(name)?))
    }

    /// The name of what is called, and the arguments.
    fn call(&self, id: Id) -> Result<(String, &[Id])> {
        let Object::Call { callee, args, .. } = self.objects[id] else { return Err(damaged()) };
        Ok((self.global(callee)?, self.list(args)?))
    }

    fn state(&self, id: Id) -> Result<&[Id]> {
        if let Object::Call { state: Some(state), .. } = self.objects[id] { self.list(state) } else { Err(damaged()) }
    }

    /// Protocol 2 has no bytes, and spells them as a call that encodes Latin-1 text.
    fn bytes(&self, id: Id) -> Result<Vec<u8>> {
        if let Object::Bytes(bytes) | Object::Text(bytes) = self.objects[id] {
            return Ok(bytes.to_vec());
        }
        match self.call(id)? {
            (name, &[text, _]) if name == "_codecs.encode" => {
                Ok(self.text(text)?.chars().map(|latin| latin as u8).collect())
            }
            (name, []) if name == "builtins.bytes" => Ok(Vec::new()),
            _ => Err(damaged()),
        }
    }

    fn storage(&self, id: Id) -> Result<StorageRef> {
        let Object::Persistent(reference) = self.objects[id] else { return Err(damaged()) };
        let (class, key, count) = match *self.list(reference)? {
            [_, class, key, _, count] => (class, key, count),
            [_, class, key, _, count, view] if matches!(self.objects[view], Object::None) => (class, key, count),
            // The legacy format notes the source of each pickled module's class.
            [_, class, ..] => return Err(unknown(&self.global(class)?)),
            _ => return Err(damaged()),
        };
        let class = self.global(class)?;
        let encoding = match class.rsplit('.').next().and_then(|name| name.strip_suffix("Storage")) {
            Some("Untyped") => Encoding::of(DType::UInt8),
            Some(name) => match STORAGE_CLASSES.iter().position(|&known| known == name) {
                Some(at) => Encoding::of(DType::ALL[at]),
                None => Encoding::named(&class)?,
            },
            None => return Err(unknown(&class)),
        };
        Ok(StorageRef { key: self.name(key)?, encoding, count: self.size(count)? })
    }

    fn numpy_encoding(&self, dtype: Id) -> Result<Encoding> {
        let (&[code, ..], &[_, order, ..]) = (self.call(dtype)?.1, self.state(dtype)?) else { return Err(damaged()) };
        npy::encoding_of(&(self.name(order)? + &self.name(code)?))
    }
}

/// What each value counts for in a [`Translator`]'s budget.
const VALUE_BYTES: u64 = 32;
/// The values that any pickle may expand to, and how many more for each of its bytes.
const FREE_VALUES: u64 = 1 << 20;
const VALUES_PER_BYTE: u64 = 8;
/// The longest name of a class, a storage or a device.
const MAX_NAME_BYTES: usize = 200;

/// Makes [`Data`] of a pickle's objects.
struct Translator<'a> {
    pickle: &'a Pickle<'a>,
    storages: Storages<'a>,
    device: Device,
    /// The bytes that may still be made. A shared object is made once for each use, so a small pickle could ask
    /// for any number.
    budget: Cell<u64>,
}

impl Translator<'_> {
    fn spend(&self, bytes: u64) -> Result<()> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget.set(left.ok_or_else(|| error!(Format, "its pickle expands to more values than the limit"))?);
        Ok(())
    }

    fn value(&self, id: Id, depth: usize) -> Result<Data> {
        ensure!(depth <= MAX_DEPTH, Format, "its data is nested more than {MAX_DEPTH} deep, or holds itself");
        self.spend(VALUE_BYTES)?;
        Ok(match &self.pickle.objects[id] {
            Object::None => Data::Null,
            Object::Bool(flag) => Data::Bool(*flag),
            Object::Int(int) => Data::Int(*int),
            Object::Huge => bail!(Unsupported, "it holds an integer of more than 64 bits"),
            Object::Float(float) => Data::Float(*float),
            Object::Text(text) => self.spend(text.len() as u64).and_then(|()| self.pickle.text(id))?.into(),
            Object::Bytes(_) => Data::Bytes(self.bytes(id)?),
            Object::List(items) => {
                Data::List(items.iter().map(|&item| self.value(item, depth + 1)).collect::<Result<_>>()?)
            }
            Object::Dict(items) => self.dict(items, depth)?,
            Object::Persistent(_) => Tensor::from_window((self.storages)(&self.pickle.storage(id)?)?).into(),
            Object::Global(..) => {
                let name = self.pickle.global(id)?;
                name.strip_prefix("torch.")
                    .filter(|name| name.parse::<DType>().is_ok())
                    .ok_or_else(|| unknown(&name))?
                    .into()
            }
            Object::Call { items, .. } => self.result_of(id, items, depth)?,
        })
    }

    fn bytes(&self, id: Id) -> Result<Vec<u8>> {
        let bytes = self.pickle.bytes(id)?;
        self.spend(bytes.len() as u64).map(|()| bytes)
    }

    fn dict(&self, items: &[Id], depth: usize) -> Result<Data> {
        let (pairs, []) = items.as_chunks() else { return Err(damaged()) };
        let mut dict = Dict::new();
        for &[key, value] in pairs {
            let key = key_text(&self.value(key, depth + 1)?)?;
            ensure!(dict.get(&key).is_none(), Unsupported, "two keys of a dict are both \"{key:.200}\" as text");
            dict.insert(key, self.value(value, depth + 1)?);
        }
        Ok(Data::Dict(dict))
    }

    /// What the call `id` would give, with `items` added to that.
    fn result_of(&self, id: Id, items: &[Id], depth: usize) -> Result<Data> {
        let pickle = self.pickle;
        let (name, args) = pickle.call(id)?;
        Ok(match (&*name, args) {
            // A tensor with attributes, or of a subclass.
            ("torch._tensor._rebuild_from_type_v2", &[rebuild, class, args, _]) => match &*pickle.global(class)? {
                "torch.Tensor" | "torch.nn.parameter.Parameter" | "torch.nn.parameter.Buffer" => {
                    self.rebuilt(&pickle.global(rebuild)?, pickle.list(args)?, depth)?
                }
                other => return Err(unknown(other)),
            },
            ("collections.OrderedDict", []) | ("collections.defaultdict", _) => self.dict(items, depth)?,
            // Python 2 gave the entries as an argument.
            ("collections.OrderedDict", &[pairs]) => {
                let pairs = pickle
                    .list(pairs)?
                    .iter()
                    .map(|&pair| pickle.list(pair).and_then(|pair| pair.get(..2).ok_or_else(damaged)));
                self.dict(&pairs.collect::<Result<Vec<_>>>()?.concat(), depth)?
            }
            (
                "torch.Size" | "builtins.set" | "builtins.frozenset" | "builtins.bytearray" | "collections.Counter",
                &[inner],
            )
            | ("torch.device" | "torch.torch_version.TorchVersion", &[inner]) => self.value(inner, depth + 1)?,
            ("torch.device", &[kind, index]) => format!("{}:{}", pickle.name(kind)?, pickle.size(index)?).into(),
            ("builtins.bytearray", []) => Data::Bytes(Vec::new()),
            ("_codecs.encode" | "builtins.bytes", _) => Data::Bytes(self.bytes(id)?),
            ("numpy.core.multiarray.scalar", &[dtype, bytes]) => {
                match self.array(dtype, bytes, &[], false, Device::Cpu)?.window().scalar()? {
                    Scalar::Bool(flag) => flag.into(),
                    Scalar::Int(int) => int.into(),
                    Scalar::Float(float) => float.into(),
                }
            }
            ("numpy.core.multiarray._reconstruct", _) => {
                let &[.., shape, dtype, column_major, bytes] = pickle.state(id)? else { return Err(damaged()) };
                let column_major = matches!(pickle.objects[column_major], Object::Bool(true));
                self.array(dtype, bytes, &pickle.sizes(shape)?, column_major, self.device)?.into()
            }
            // How protocol 5 spells an array.
            ("numpy.core.numeric._frombuffer", &[bytes, dtype, shape, order]) => {
                self.array(dtype, bytes, &pickle.sizes(shape)?, pickle.name(order)? == "F", self.device)?.into()
            }
            // One that is dense in another order comes as it lies in memory, with the axes that turn it back.
            ("numpy.core.numeric._frombuffer", &[bytes, dtype, shape, _, axes]) => {
                let stored = self.array(dtype, bytes, &pickle.sizes(shape)?, false, self.device)?;
                Tensor::from_window(stored.permute(pickle.sizes(axes)?).map_err(|_| damaged())?.window()).into()
            }
            _ => self.rebuilt(&name, args, depth)?,
        })
    }

    /// The tensor that one of PyTorch's `_rebuild_…` functions makes.
    fn rebuilt(&self, function: &str, args: &[Id], depth: usize) -> Result<Data> {
        let pickle = self.pickle;
        let (tensor, grad_flag) = match (function.strip_prefix("torch._utils._rebuild_").unwrap_or_default(), args) {
            ("tensor", &[storage, offset, shape, strides]) => {
                (self.tensor(pickle.storage(storage)?, [offset, shape, strides])?, None)
            }
            ("tensor_v2", &[storage, offset, shape, strides, grad_flag, _hooks]) => {
                (self.tensor(pickle.storage(storage)?, [offset, shape, strides])?, Some(grad_flag))
            }
            ("tensor_v3", &[storage, offset, shape, strides, grad_flag, _hooks, dtype]) => {
                let (untyped, dtype) = (pickle.storage(storage)?, pickle.global(dtype)?);
                let encoding = Encoding::named(dtype.trim_start_matches("torch."))?;
                let storage =
                    StorageRef { count: untyped.count / encoding.width() as usize, encoding, key: untyped.key };
                (self.tensor(storage, [offset, shape, strides])?, Some(grad_flag))
            }
            // A further argument holds flags that negate or conjugate it. A complex storage is refused for its dtype.
            ("tensor_v2" | "tensor_v3", &[storage, _, _, _, _, _, _, ..]) => {
                pickle.storage(storage)?;
                bail!(Unsupported, "it holds a lazily negated tensor; save tensor.resolve_neg() instead")
            }
            ("parameter" | "parameter_with_state", &[data, grad_flag, ..]) => {
                (self.value(data, depth + 1)?.as_tensor()?.clone(), Some(grad_flag))
            }
            _ => return Err(unknown(function)),
        };
        let requires_grad = grad_flag.is_some_and(|flag| matches!(pickle.objects[flag], Object::Bool(true)));
        tensor.requires_grad_(requires_grad && tensor.is_floating_point()).map(Data::Tensor)
    }

    fn tensor(&self, storage: StorageRef, [offset, shape, strides]: [Id; 3]) -> Result<Tensor> {
        let (shape, strides) = (self.pickle.sizes(shape)?, self.pickle.sizes(strides)?);
        // A tensor takes about the room of eight values, besides its lists.
        self.spend(8 * VALUE_BYTES + 8 * (shape.len() + strides.len() + storage.key.len()) as u64)?;
        window_on(&(self.storages)(&storage)?, shape, strides, self.pickle.size(offset)?)
    }

    fn array(&self, dtype: Id, bytes: Id, shape: &[usize], column_major: bool, device: Device) -> Result<Tensor> {
        let (encoding, bytes) = (self.pickle.numpy_encoding(dtype)?, self.bytes(bytes)?);
        let mut stream = Stream { left: bytes.len() as u64, reader: Box::new(&*bytes) };
        npy::read_elements(&mut stream, encoding, shape, column_major, device)
    }
}

/// A key as text, much as Python prints it: `0`, `None`, `(2, 3)`. Strings have no quotes.
fn key_text(key: &Data) -> Result<String> {
    Ok(match key {
        Data::Text(text) => text.clone(),
        Data::Int(int) => int.to_string(),
        Data::Float(float) => format!("{float:?}"),
        Data::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Data::Null => "None".into(),
        Data::List(parts) => format!("({})", parts.iter().map(key_text).collect::<Result<Vec<_>>>()?.join(", ")),
        _ => bail!(Unsupported, "a dict has a key that is not text, a number or a tuple of those"),
    })
}

fn short_text(bytes: &[u8]) -> Result<String> {
    if bytes.len() <= MAX_NAME_BYTES { Ok(String::from_utf8_lossy(bytes).into()) } else { Err(damaged()) }
}

fn unknown(name: &str) -> crate::Error {
    error!(
        Format,
        "it holds a Python object made by {name}, and only data is read; \
         save model.state_dict() and plain values instead"
    )
}
