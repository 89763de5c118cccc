//! Turns the schema's graph into steps. Subgraphs are inlined, and every op that is missing is noted.

use super::{
    graph::{Action, Expr, Graph, Slot, Step},
    host::HostOp,
    resolve::{Form, Resolved, resolve},
    schema::{self, Json},
    scope::{Scope, name_in},
    spelling,
};
use crate::{
    DType, ErrorKind, Result,
    table::{Kind, Returns},
};

/// Checks that hold by construction, or that would stop a model from running in another dtype or on another device.
const SKIPPED: [&str; 3] = ["assert_tensor_metadata", "sym_constrain_range", "sym_constrain_range_for_size"];

#[derive(Default)]
pub(super) struct Compiler {
    pub scope: Scope,
    steps: Vec<Step>,
    /// The label for the steps of the node that is being read.
    label: String,
    /// Results that the row in a target's place does not give, such as a normalisation's statistics.
    absent: Vec<(Slot, String)>,
    /// The targets that cannot run, each once.
    missing: Vec<String>,
}

impl Compiler {
    /// The whole program, whose inputs the scope already has.
    pub fn finish(mut self, graph: &Json) -> Result<Graph> {
        let outputs = self.nodes(graph)?;
        let mut is_read = vec![false; self.scope.slot_count];
        for expr in self.steps.iter().flat_map(|step| &step.args).chain(&outputs) {
            expr.visit_slots(&mut |slot| is_read[slot] = true);
        }
        for (_, target) in std::mem::take(&mut self.absent).into_iter().filter(|&(slot, _)| is_read[slot]) {
            self.note_missing(format!("{target} (with its further results)"));
        }
        ensure!(self.missing.is_empty(), Unsupported, "it uses ops that cresset lacks: {}", self.missing.join(", "));
        Ok(Graph::new(self.steps, outputs, self.scope.slot_count))
    }

    fn note_missing(&mut self, target: String) {
        if !self.missing.contains(&target) {
            self.missing.push(target);
        }
    }

    /// Adds the steps of a graph, and gives its outputs.
    fn nodes(&mut self, graph: &Json) -> Result<Vec<Expr>> {
        for node in schema::list(&graph["nodes"])? {
            let target = schema::text(&node["target"])?.trim_start_matches("torch.ops.");
            let outputs = schema::list(&node["outputs"])?;
            let name = outputs.first().and_then(|output| name_in(schema::tagged(output).ok()?.1));
            self.label = name.map_or_else(|| target.into(), |name| format!("{target} at {name}"));
            let results = self.scope.define(outputs)?;
            match self.node(target, schema::list(&node["inputs"])?, results, graph) {
                Ok(true) => {}
                Ok(false) => self.note_missing(target.into()),
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    self.note_missing(format!("{target} ({error})"))
                }
                Err(error) => return Err(error),
            }
        }
        self.scope.read_all(&graph["outputs"])
    }

    /// Adds the steps of one node, and gives whether its target is known.
    fn node(&mut self, target: &str, inputs: &[Json], results: Vec<Slot>, graph: &Json) -> Result<bool> {
        if let Some(name) = target.strip_prefix("higher_order.") {
            let inputs: Vec<_> = inputs.iter().map(|input| &input["arg"]).collect();
            return self.higher_order(name, &inputs, results);
        }
        let aten = spelling::in_aten(target);
        let (name, overload) = aten.unwrap_or((target.rsplit('.').next().unwrap_or(target), ""));
        let name = name.trim_start_matches('_');
        if SKIPPED.contains(&name) {
            return Ok(true);
        }
        let argument = |input| -> Result<_> {
            let input: &Json = input;
            Ok((schema::text(&input["name"])?, self.scope.read(&input["arg"])?))
        };
        let mut args = inputs.iter().map(argument).collect::<Result<Vec<_>>>()?;
        let is_host = match aten {
            Some(_) => name.starts_with("sym_") || matches!(name, "item" | "local_scalar_dense" | "assert_scalar"),
            None => matches!(target.split('.').next(), Some("_operator" | "math" | "builtins" | "torch")),
        };
        if let Some(function) = HostOp::named(name).filter(|_| is_host) {
            let value = Expr::Host(function, args.into_iter().map(|(_, arg)| arg).collect());
            self.push(Action::Assign, vec![value], results);
            return Ok(true);
        }
        if let ("as_strided" | "as_strided_scatter", Some(input)) = (name, inputs.first()) {
            let meta = &graph["tensor_values"][name_in(&input["arg"]["as_tensor"]).unwrap_or_default()];
            args[0].1 = self.with_exported_layout(args[0].1.clone(), meta)?;
        }
        // An `.out` overload is the plain op, and then a copy.
        let out = args.extract_if(.., |(name, _)| *name == "out").last();
        let Some(resolved) = aten.and_then(|_| resolve(name, overload, args)) else { return Ok(false) };
        self.call(target, resolved, results.clone())?;
        if let (Some((_, out)), [result]) = (out, &*results) {
            let copy = self.extra_call("copy_", vec![("self", out), ("src", Expr::Slot(*result, Kind::TENSOR))])?;
            self.push(Action::Assign, vec![copy], results);
        }
        Ok(true)
    }

    /// Adds the call of a row, and notes the results of `target` that the row does not give.
    fn call(&mut self, target: &str, Resolved { op, form, mut args }: Resolved, mut results: Vec<Slot>) -> Result<()> {
        if form == Form::OnCopy {
            args[0] = self.extra_call("clone", vec![("self", args[0].clone())])?;
        }
        let absent = match op.returns {
            Returns::Tensor => 1..results.len(),
            // The new values of the arguments that it would have written come last.
            Returns::Fields(fields) if target.ends_with("_functional.default") => {
                1..(results.len() + 1).saturating_sub(fields.len())
            }
            Returns::Fields(fields) => fields.len()..results.len(),
            Returns::List => 0..0,
        };
        if !absent.is_empty() {
            self.absent.extend(results.drain(absent).map(|slot| (slot, target.to_owned())));
        }
        self.push(Action::Call { op, in_place: form != Form::Plain }, args, results);
        Ok(())
    }

    /// Adds a call that the graph does not have, and gives its result.
    fn extra_call(&mut self, name: &str, args: Vec<(&str, Expr)>) -> Result<Expr> {
        let resolved = resolve(name, "default", args).ok_or_else(|| error!(Format, "{} is damaged", self.label))?;
        let result = self.scope.new_slot();
        self.call(name, resolved, vec![result])?;
        Ok(Expr::Slot(result, Kind::TENSOR))
    }

    /// `tensor` with the strides and offset that it had in PyTorch, which `as_strided` counts on.
    fn with_exported_layout(&mut self, tensor: Expr, meta: &Json) -> Result<Expr> {
        let (stride, offset) = (self.scope.sizes(&meta["strides"])?, self.scope.size(&meta["storage_offset"])?);
        self.extra_call("laid_out", vec![("self", tensor), ("stride", Expr::List(stride)), ("offset", offset)])
    }

    /// Like [`Self::node`], for a target that takes subgraphs.
    fn higher_order(&mut self, name: &str, inputs: &[&Json], results: Vec<Slot>) -> Result<bool> {
        match (name, inputs) {
            ("wrap_with_set_grad_enabled", [enabled, body, args @ ..]) => {
                self.in_mode(Action::Grad(enabled["as_bool"] == true), body, args, results)?;
            }
            ("wrap_with_autocast", [device, dtype, enabled, _, body, args @ ..]) => {
                // Autocast for a device that the tensors were not on did nothing.
                let tensors = body["as_graph"]["graph"]["tensor_values"].as_object().into_iter().flatten();
                if tensors.into_iter().all(|(_, meta)| meta["device"]["type"] != device["as_string"]) {
                    return self.inline(body, args, results).map(|()| true);
                }
                let default = if device["as_string"] == "cpu" { DType::BFloat16 } else { DType::Float16 };
                let dtype = dtype.get("as_scalar_type").map_or(Ok(default), schema::dtype)?;
                let lower = (enabled["as_bool"] == true && dtype.widened() != dtype).then_some(dtype);
                self.in_mode(Action::Autocast(lower), body, args, results)?;
            }
            ("cond", [condition, if_true, if_false, args @ ..]) => {
                // The test skips the first branch, and the jump the second. Their lengths are filled in afterwards.
                let condition = self.scope.read(condition)?;
                let test = self.push(Action::SkipUnless(0), vec![condition], Vec::new());
                self.inline(if_true, args, results.clone())?;
                let jump = self.push(Action::SkipUnless(0), vec![Expr::scalar(false)], Vec::new());
                self.inline(if_false, args, results)?;
                self.steps[test].action = Action::SkipUnless(jump - test);
                self.steps[jump].action = Action::SkipUnless(self.steps.len() - 1 - jump);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn in_mode(&mut self, enter: Action, body: &Json, args: &[&Json], results: Vec<Slot>) -> Result<()> {
        self.push(enter, Vec::new(), Vec::new());
        self.inline(body, args, results)?;
        self.push(Action::Leave, Vec::new(), Vec::new());
        Ok(())
    }

    /// Adds the steps of the subgraph `body`, between assignments of its arguments and of its results.
    fn inline(&mut self, body: &Json, args: &[&Json], results: Vec<Slot>) -> Result<()> {
        let (graph, mut given) = (&body["as_graph"]["graph"], Vec::new());
        for arg in args {
            match self.scope.read(arg)? {
                Expr::List(items) => given.extend(items),
                single => given.push(single),
            }
        }
        let outer = self.scope.swap_names(Default::default());
        let inputs = self.scope.define(schema::list(&graph["inputs"])?)?;
        self.push(Action::Assign, given, inputs);
        let outputs = self.nodes(graph);
        self.scope.swap_names(outer);
        self.push(Action::Assign, outputs?, results);
        Ok(())
    }

    /// Adds a step, and gives its position.
    fn push(&mut self, action: Action, args: Vec<Expr>, results: Vec<Slot>) -> usize {
        self.steps.push(Step { label: self.label.clone(), action, args, results, frees: Vec::new() });
        self.steps.len() - 1
    }
}
