//! `torch.export.load`. The module's tensors live on JavaScript's side, and come in with each call.

use js_sys::Function;
use wasm_bindgen::prelude::*;

use super::{files::File, slots, tree};
use crate::{Device, Result, export::program::Program, io::Data, nn::Member};

#[wasm_bindgen]
pub struct Exported {
    program: Program,
    members: Vec<Member>,
}

#[wasm_bindgen]
impl Exported {
    #[wasm_bindgen(constructor)]
    pub fn read(read: Function, size: f64, device: usize) -> Result<Exported> {
        let read = Program::read(File { read, size }.source(), Device::ALL[device]);
        read.map(|(program, members)| Self { program, members }).map_err(|error| error.in_op("export.load"))
    }

    /// A tree of `[name, role, uses, tensor]` for each member.
    /// One that is tied to an earlier one has its position for a tensor.
    #[wasm_bindgen(js_name = takeMembers, unchecked_return_type = "unknown")]
    pub fn take_members(&mut self) -> JsValue {
        let members = std::mem::take(&mut self.members);
        let describe = |(at, Member { name, role, uses, tensor }): (usize, &Member)| {
            let earlier = members[..at].iter().position(|other| other.tensor.is(tensor));
            let tensor = earlier.map_or_else(|| tensor.clone().into(), |at| Data::Int(at as i64));
            Data::List(vec![name.as_str().into(), Data::Int(*role as i64), Data::Int(uses.0.into()), tensor])
        };
        tree::to_js(&Data::List(members.iter().enumerate().map(describe).collect()))
    }

    /// `state` has a slot for each member, and `args` is the tree of a list.
    #[wasm_bindgen(unchecked_return_type = "unknown")]
    pub fn call(
        &self,
        state: &[u32],
        #[wasm_bindgen(unchecked_param_type = "unknown")] args: &JsValue,
    ) -> Result<JsValue> {
        let state: Vec<_> = state.iter().copied().map(slots::tensor).collect();
        self.program.call(&state, tree::from_js(args).as_list()?).map(|outputs| tree::to_js(&outputs))
    }
}
