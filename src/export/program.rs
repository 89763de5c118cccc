//! An exported program without its state: read from an archive, and called on the state that a module holds.

use std::sync::OnceLock;

use super::{
    compile::Compiler,
    graph::{Graph, Slot},
    inputs::Inputs,
    products::trace_weights,
    run::Frame,
    schema::{self, Json},
    scope::{Scope, name_in},
    tree::Tree,
    weights::Weights,
};
use crate::{
    DType, Device, Result, Scalar, Tensor,
    io::{Data, Dict, archive::Archive, format::Format, source::Source},
    nn::{Member, Role},
    no_grad,
    table::Value,
};

/// The major version of PyTorch's export schema. Minor versions only add to it.
const SCHEMA_VERSION: i64 = 8;

/// A tensor that is part of the graph. It is kept on the CPU, and uploaded once if the model runs on the GPU.
struct Constant {
    slot: Slot,
    tensor: Tensor,
    uploaded: OnceLock<Tensor>,
}

/// An input of the graph that is in the archive: a parameter, a buffer, or with no role a constant.
struct Stored<'a> {
    slot: Slot,
    name: &'a str,
    role: Option<Role>,
}

pub(crate) struct Program {
    graph: Graph,
    inputs: Inputs,
    /// The slot of each member, and its dtype at the export.
    members: Vec<(Slot, DType)>,
    constants: Vec<Constant>,
    /// For each output of the graph, the input that it is the new value of, if it is not for the caller.
    mutations: Vec<Option<Slot>>,
    outputs: Tree,
    /// Where a program with neither state nor inputs runs.
    device: Device,
}

impl Program {
    /// The graph is read first, so that a model that cannot run is refused before its weights take any memory.
    pub fn read(source: Source, device: Device) -> Result<(Self, Vec<Member>)> {
        let archive = open(source)?;
        let (model, json) = read_model(&archive)?;
        let module = &json["graph_module"];
        let (graph, signature) = (&module["graph"], &module["module_call_graph"][0]["signature"]);

        let (mut compiler, mut inputs) = (Compiler::default(), Inputs::new(signature)?);
        let (stored, writable) = define_inputs(module, &mut compiler.scope, &mut inputs)?;
        inputs.constrain(&json["range_constraints"], &compiler.scope);

        let mutation = |spec| mutated(spec, &writable);
        let mut program = Self {
            graph: compiler.finish(graph)?,
            inputs,
            members: Vec::new(),
            constants: Vec::new(),
            mutations: schema::list(&module["signature"]["output_specs"])?
                .iter()
                .map(mutation)
                .collect::<Result<_>>()?,
            outputs: Tree::parse(&signature["out_spec"])?,
            device,
        };
        let parameters = stored.iter().filter(|stored| stored.role == Some(Role::Parameter));
        let uses = trace_weights(&mut program.graph, &mut parameters.map(|stored| stored.slot));
        let (mut weights, mut members) = (Weights::open(&archive, &model)?, Vec::new());
        for Stored { slot, name, role } in stored {
            let tensor = weights.tensor(name, role == Some(Role::Parameter), role.map_or(Device::Cpu, |_| device))?;
            if let Some(role) = role {
                program.members.push((slot, tensor.dtype()));
                members.push(Member { name: name.into(), role, uses: uses[slot], tensor });
            } else {
                program.constants.push(Constant { slot, tensor, uploaded: OnceLock::new() });
            }
        }
        Ok((program, members))
    }

    /// `state` has a tensor for each member, in their order.
    pub fn call(&self, state: &[Tensor], args: &[Data]) -> Result<Data> {
        self.run(state, args).map_err(|error| error.in_op("forward"))
    }

    fn run(&self, state: &[Tensor], args: &[Data]) -> Result<Data> {
        let given = self.inputs.flatten(args)?;
        let first_input =
            given.iter().find_map(|&(_, data)| if let Data::Tensor(tensor) = data? { Some(tensor) } else { None });
        let device = state.first().or(first_input).map_or(self.device, Tensor::device);
        let mut frame = Frame { slots: vec![Value::None; self.graph.slot_count], device };
        // The dtype that the weights have been given since the export, if any.
        let mut converted = None;
        for (&(slot, exported), tensor) in self.members.iter().zip(state) {
            converted =
                converted.or(Some(tensor.dtype()).filter(|&dtype| dtype != exported && dtype.is_floating_point()));
            frame.slots[slot] = Value::Tensor(tensor.clone());
        }
        for constant in &self.constants {
            frame.slots[constant.slot] = Value::Tensor(constant.on(device)?);
        }
        self.inputs.bind(&given, converted, &mut frame)?;

        let targets: Vec<_> = self.mutations.iter().map(|slot| slot.map(|slot| frame.slots[slot].clone())).collect();
        let mut leaves = Vec::new();
        for (output, target) in frame.run(&self.graph)?.into_iter().zip(targets) {
            match (output, target) {
                (Value::Tensor(new), Some(Value::Tensor(old))) if old.is_leaf() => drop(no_grad(|| old.copy_(new))?),
                (Value::Tensor(new), Some(Value::Tensor(old))) => drop(old.copy_(new)?),
                (output, _) => leaves.push(to_data(output)),
            }
        }
        let nested = self.outputs.build(&mut leaves.into_iter());
        nested.ok_or_else(|| error!(Format, "the program's signature does not describe its outputs"))
    }
}

impl Constant {
    /// The GPU has no `float64`, so such a constant waits on the CPU until the graph converts it.
    fn on(&self, device: Device) -> Result<Tensor> {
        if device == Device::Cpu || self.tensor.dtype() == DType::Float64 {
            return Ok(self.tensor.clone());
        }
        let uploaded = self.uploaded.get().map_or_else(|| self.tensor.to(device), |uploaded| Ok(uploaded.clone()))?;
        Ok(self.uploaded.get_or_init(|| uploaded).clone())
    }
}

fn open(source: Source) -> Result<Archive> {
    let archive = (Format::of_source(source)? == Format::Zip).then(|| Archive::open(source)).transpose()?;
    archive.filter(|archive| archive.has_record("archive_format")).ok_or_else(|| {
        error!(Format, "it is not what torch.export.save writes in PyTorch 2.9 or later; a checkpoint opens with load")
    })
}

/// The name of the archive's model, and its JSON.
fn read_model(archive: &Archive) -> Result<(String, Json)> {
    let mut models =
        archive.names().filter_map(|name| name.split_once('/')?.1.strip_prefix("models/")?.strip_suffix(".json"));
    let (Some(model), None) = (models.next(), models.next()) else {
        bail!(Format, "it must hold exactly one exported program, as torch.export.save writes");
    };
    let json = schema::parse(&archive.record(&format!("models/{model}.json"))?.rest()?)?;
    let version = schema::int(&json["schema_version"]["major"])?;
    ensure!(
        version == SCHEMA_VERSION,
        Unsupported,
        "its schema has version {version}, and this release reads {SCHEMA_VERSION}"
    );
    Ok((model.into(), json))
}

/// Gives each input of the graph a slot, and adds the caller's to `inputs`. Gives the others, and the slots of all by
/// their kind and name, as in `buffer norm.running_mean`, which is how an output says which one it writes.
fn define_inputs<'a>(
    module: &'a Json,
    scope: &mut Scope,
    inputs: &mut Inputs,
) -> Result<(Vec<Stored<'a>>, Dict<Slot>)> {
    let (graph, specs) = (&module["graph"], schema::list(&module["signature"]["input_specs"])?);
    let (mut stored, mut writable) = (Vec::new(), Dict::new());
    for (spec, argument) in specs.iter().zip(schema::list(&graph["inputs"])?) {
        let (kind, spec) = schema::tagged(spec)?;
        let [slot] = scope.define(std::slice::from_ref(argument))?[..] else {
            return Err(schema::unexpected("one input", argument));
        };
        let role = match kind {
            "parameter" => Some(Role::Parameter),
            "buffer" => Some(if spec["persistent"] == true { Role::Buffer } else { Role::UnsavedBuffer }),
            "tensor_constant" => None,
            "user_input" | "constant_input" => {
                writable.insert(format!("user_input {}", name_in(&argument["as_tensor"]).unwrap_or_default()), slot);
                inputs.add(slot, argument, graph, scope)?;
                continue;
            }
            _ => bail!(Unsupported, "it has an input of the kind {kind:.40}, which cresset does not read"),
        };
        let name = schema::text(&spec[format!("{kind}_name")])?;
        writable.insert(format!("{kind} {name}"), slot);
        stored.push(Stored { slot, name, role });
    }
    Ok((stored, writable))
}

/// The slot of the input that an `OutputSpec` gives the new value of.
fn mutated(spec: &Json, writable: &Dict<Slot>) -> Result<Option<Slot>> {
    let (kind, spec) = schema::tagged(spec)?;
    let Some(kind) = kind.strip_suffix("_mutation") else {
        ensure!(
            kind == "user_output",
            Unsupported,
            "it has an output of the kind {kind:.40}; export the forward pass only"
        );
        return Ok(None);
    };
    let slot = writable.get(&format!("{kind} {}", schema::text(&spec[format!("{kind}_name")])?));
    slot.map(|&slot| Some(slot)).ok_or_else(|| schema::unexpected("an input to write to", spec))
}

fn to_data(value: Value) -> Data {
    match value {
        Value::Tensor(tensor) => tensor.into(),
        Value::Scalar(Scalar::Bool(flag)) => flag.into(),
        Value::Scalar(Scalar::Int(int)) => int.into(),
        Value::Scalar(Scalar::Float(float)) => float.into(),
        Value::Word(text) => (*text).into(),
        _ => Data::Null,
    }
}
