//! What the objects of a pickle stand for.

use std::cell::Cell;

use super::machine::{Id, MAX_OBJECTS, Object, Pickle, damaged};
use crate::{
    DType, Device, Dims, Result, Scalar, Tensor,
    io::{
        Data, Dict,
        data::MAX_DEPTH,
        elements::{Encoding, file_size, window_on},
        npy,
        source::{MAX_HEADER_BYTES, Stream},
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

    pub fn to_data(&self, storages: Storages, device: Device) -> Result<Data> {
        let budget = Cell::new(MAX_OBJECTS as u64 * VALUE_BYTES + MAX_HEADER_BYTES);
        Translator { pickle: self, storages, device, budget }.value(self.root, 0)
    }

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
        let module =
            String::from_utf8_lossy(module).replace("__builtin__", "builtins").replace("numpy._core", "numpy.core");
        Ok(format!("{module:.200}.{:.200}", String::from_utf8_lossy(name)))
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
        Ok(StorageRef { key: self.text(key)?, encoding, count: self.size(count)? })
    }

    fn numpy_encoding(&self, dtype: Id) -> Result<Encoding> {
        let (&[code, ..], &[_, order, ..]) = (self.call(dtype)?.1, self.state(dtype)?) else { return Err(damaged()) };
        npy::encoding_of(&(self.text(order)? + &self.text(code)?))
    }
}

/// What each value counts for in a [`Translator`]'s budget.
const VALUE_BYTES: u64 = 32;

struct Translator<'a> {
    pickle: &'a Pickle<'a>,
    storages: Storages<'a>,
    device: Device,
    /// The bytes that may still be made. A shared object is made once for each use, so a small pickle could ask for any number.
    budget: Cell<u64>,
}

impl Translator<'_> {
    fn spend(&self, bytes: u64) -> Result<()> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget
            .set(left.ok_or_else(|| error!(Format, "its pickle expands past the limit of {MAX_OBJECTS} values"))?);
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
            ensure!(dict.get(&key).is_none(), Unsupported, "two keys of a dict are both {key:?} as text");
            dict.insert(key, self.value(value, depth + 1)?);
        }
        Ok(Data::Dict(dict))
    }

    fn result_of(&self, id: Id, items: &[Id], depth: usize) -> Result<Data> {
        let pickle = self.pickle;
        let (name, args) = pickle.call(id)?;
        let tensor_of = |id| self.value(id, depth + 1)?.as_tensor().cloned();
        Ok(match (name.strip_prefix("torch._utils._rebuild_").unwrap_or(&name), args) {
            ("tensor", &[storage, offset, shape, strides]) => {
                self.tensor(pickle.storage(storage)?, [offset, shape, strides])?.into()
            }
            ("tensor_v2", &[storage, offset, shape, strides, trained, ..]) => {
                self.trained(self.tensor(pickle.storage(storage)?, [offset, shape, strides])?, trained)?
            }
            ("tensor_v3", &[storage, offset, shape, strides, trained, _, dtype, ..]) => {
                let (untyped, dtype) = (pickle.storage(storage)?, pickle.global(dtype)?);
                let encoding = Encoding::named(dtype.trim_start_matches("torch."))?;
                let storage =
                    StorageRef { count: untyped.count / encoding.width() as usize, encoding, key: untyped.key };
                self.trained(self.tensor(storage, [offset, shape, strides])?, trained)?
            }
            ("parameter" | "parameter_with_state", &[data, trained, ..]) => self.trained(tensor_of(data)?, trained)?,
            // A tensor with attributes, or of a subclass such as `Buffer`.
            ("torch._tensor._rebuild_from_type_v2", &[rebuild, _, args, _]) => {
                match (&*pickle.global(rebuild)?, pickle.list(args)?) {
                    ("torch._utils._rebuild_tensor_v2", &[storage, offset, shape, strides, trained, ..]) => {
                        self.trained(self.tensor(pickle.storage(storage)?, [offset, shape, strides])?, trained)?
                    }
                    (other, _) => return Err(unknown(other)),
                }
            }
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
            ("torch.device", &[kind, index]) => format!("{:.20}:{}", pickle.text(kind)?, pickle.size(index)?).into(),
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
            _ => return Err(unknown(&name)),
        })
    }

    fn tensor(&self, storage: StorageRef, [offset, shape, strides]: [Id; 3]) -> Result<Tensor> {
        let (shape, strides) = (self.pickle.sizes(shape)?, self.pickle.sizes(strides)?);
        self.spend(8 * VALUE_BYTES + 8 * (shape.len() + strides.len() + storage.key.len()) as u64)?;
        window_on(&(self.storages)(&storage)?, shape, strides, self.pickle.size(offset)?)
    }

    fn trained(&self, tensor: Tensor, requires_grad: Id) -> Result<Data> {
        let requires_grad = matches!(self.pickle.objects[requires_grad], Object::Bool(true));
        tensor.requires_grad_(requires_grad && tensor.is_floating_point()).map(Data::Tensor)
    }

    fn array(&self, dtype: Id, bytes: Id, shape: &[usize], column_major: bool, device: Device) -> Result<Tensor> {
        let (encoding, bytes) = (self.pickle.numpy_encoding(dtype)?, self.bytes(bytes)?);
        let mut stream = Stream { left: bytes.len() as u64, reader: Box::new(&*bytes) };
        npy::read_elements(&mut stream, encoding, shape, column_major, device)
    }
}

/// A key as Python prints it, but for a string's quotes.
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

fn unknown(name: &str) -> crate::Error {
    error!(
        Format,
        "it holds a Python object made by {name}, and only data is read; save model.state_dict() and plain values instead"
    )
}
