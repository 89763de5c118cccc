//! An optimiser's saved state, which is PyTorch's with a version. `pkg/src/optim/state.ts` reads and writes the same.

use super::{
    optimizer::{Engine, ParamGroup},
    rules::Algorithm,
    settings::{overlaid, shown},
    update::{STEP, State},
};
use crate::{
    DType, Device, Result, Tensor,
    io::{Data, Dict},
};

/// The version of the layout of every state that `optim` and `amp` save.
const VERSION: i64 = 1;

/// A state of these entries, with its version.
pub(crate) fn versioned(entries: Vec<(&str, Data)>) -> Data {
    [("version", VERSION.into())].into_iter().chain(entries).collect()
}

/// The entries of a state, if it has a version that can be read. PyTorch's own has none.
pub(crate) fn readable(saved: &Data) -> Result<&Dict> {
    let entries = saved.as_dict()?;
    match entries.get("version") {
        None | Some(Data::Int(VERSION)) => Ok(entries),
        Some(other) => bail!(Format, "the state has version {}, and only {VERSION} is known", shown(other)),
    }
}

/// A copy of a saved count or factor, which PyTorch may have saved as a plain number.
pub(crate) fn copied_scalar(saved: &Data) -> Result<Tensor> {
    match saved {
        Data::Tensor(tensor) => tensor.detach()?.to_copy(DType::Float32, tensor.device()),
        number => Tensor::from_scalar(number.as_float()?.into(), DType::Float32),
    }
}

/// Parameters are numbered through all the groups.
pub(super) fn save(groups: &[ParamGroup]) -> Data {
    let states = groups.iter().flat_map(|group| &group.states).enumerate().filter(|(_, state)| !state.is_empty());
    let states: Data = states.map(|(number, state)| (number.to_string(), state.clone())).collect();
    let mut numbers = 0i64..;
    let groups = groups.iter().map(|group| {
        let mut saved = group.settings.clone();
        saved.insert("params", Vec::from_iter(numbers.by_ref().take(group.params.len())).into());
        Data::Dict(saved)
    });
    versioned(vec![("state", states), ("param_groups", Data::List(groups.collect()))])
}

/// What the groups of `engine` become by loading `saved`.
pub(super) fn restore(engine: &Engine, saved: &Data) -> Result<Vec<ParamGroup>> {
    readable(saved)?;
    let (states, saved_groups) = (saved.get("state")?.as_dict()?, saved.get("param_groups")?.as_list()?);
    let numbers: Vec<_> = saved_groups.iter().map(|group| group.get("params")?.as_list()).collect::<Result<_>>()?;
    let found: Vec<_> = numbers.iter().map(|numbers| numbers.len()).collect();
    let wanted: Vec<_> = engine.groups.iter().map(|group| group.params.len()).collect();
    ensure!(found == wanted, Value, "the saved groups have {found:?} parameters, but the optimiser's have {wanted:?}");

    let restored = |((group, saved), numbers): ((&ParamGroup, &Data), &[Data])| {
        let mut settings = overlaid(&group.settings, saved.as_dict()?);
        settings.remove("params");
        engine.algorithm.check(&settings)?;
        let state = |(param, number): (&Tensor, &Data)| match states.get(&number.as_int()?.to_string()) {
            Some(saved) => copied_state(engine.algorithm, saved.as_dict()?, param),
            None => Ok(State::new()),
        };
        let states = group.params.iter().zip(numbers).map(state).collect::<Result<_>>()?;
        Ok(ParamGroup { params: group.params.clone(), states, settings })
    };
    engine.groups.iter().zip(saved_groups).zip(numbers).map(restored).collect()
}

fn copied_state(algorithm: &Algorithm, saved: &Dict, param: &Tensor) -> Result<State> {
    let copied = |(key, value): (&str, &Data)| {
        let copy = match key {
            STEP => copied_scalar(value)?,
            _ => value.as_tensor()?.detach()?.to_copy(param.dtype(), param.device())?,
        };
        let is_reachable = copy.device() == Device::Cpu || param.device() != Device::Cpu;
        ensure!(is_reachable, Device, "the state {key} is on the GPU, but its parameter is on the CPU");
        algorithm.check_state(key, &copy, param).map(|()| (key.to_owned(), copy))
    };
    saved.iter().filter(|(_, value)| !matches!(value, Data::Null)).map(copied).collect()
}
