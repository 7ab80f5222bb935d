//! Relations between two tuples of variables.

use crate::affine::FreshVars;
use crate::{Affine, Budget, Result, Set, Var};

/// A relation. No variable is in both tuples, and those in neither are parameters.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Map {
    pub inputs: Vec<Var>,
    pub outputs: Vec<Var>,
    pub pairs: Set,
}

/// The substitution that turns each of `from` into its counterpart in `to`.
pub fn renaming(from: &[Var], to: &[Var]) -> impl Fn(Var) -> Option<Affine> {
    move |var| from.iter().zip(to).find(|(old, _)| **old == var).map(|(_, new)| Affine::var(*new))
}

impl Map {
    pub fn inverse(&self) -> Map {
        Map { inputs: self.outputs.clone(), outputs: self.inputs.clone(), pairs: self.pairs.clone() }
    }

    /// A set over the inputs.
    pub fn domain(&self, budget: &Budget) -> Result<Set> {
        self.pairs.project_out(&self.outputs, budget)
    }

    /// A set over the outputs.
    pub fn range(&self, budget: &Budget) -> Result<Set> {
        self.pairs.project_out(&self.inputs, budget)
    }

    /// The outputs that belong to a set of inputs.
    pub fn apply(&self, inputs: &Set, budget: &Budget) -> Result<Set> {
        self.pairs.intersect(inputs, budget)?.project_out(&self.inputs, budget)
    }

    /// This relation and then `next`, whose inputs are matched to these outputs by position.
    ///
    /// The result has these inputs and the outputs of `next`. An output that would clash with an
    /// input, or with a parameter of this relation, gets a new name.
    pub fn compose(&self, next: &Map, budget: &Budget) -> Result<Map> {
        let mut fresh = FreshVars::new();
        for map in [self, next] {
            map.inputs.iter().chain(&map.outputs).for_each(|&var| fresh.avoid(var));
            map.pairs.visit_vars(&mut |var| fresh.avoid(var));
        }
        let middle = fresh.take_many(self.outputs.len().max(next.inputs.len()))?;
        let first = self.pairs.substitute(&renaming(&self.outputs, &middle))?;
        let clashes = |var| self.inputs.contains(&var) || first.mentions(var);
        let outputs = next.outputs.iter().map(|&var| if clashes(var) { fresh.take() } else { Ok(var) });
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        let second = {
            let (of_input, of_output) = (renaming(&next.inputs, &middle), renaming(&next.outputs, &outputs));
            next.pairs.substitute(&|var| of_input(var).or_else(|| of_output(var)))?
        };
        let pairs = first.intersect(&second, budget)?.project_out(&middle, budget)?;
        Ok(Map { inputs: self.inputs.clone(), outputs, pairs })
    }

    /// Keeps the least outputs of each input.
    pub fn lexmin(&self, budget: &Budget) -> Result<Map> {
        self.with_outputs(self.pairs.lexmin(&self.outputs, budget)?, budget)
    }

    pub fn lexmax(&self, budget: &Budget) -> Result<Map> {
        self.with_outputs(self.pairs.lexmax(&self.outputs, budget)?, budget)
    }

    fn with_outputs(&self, pieces: Vec<(Set, Vec<Affine>)>, budget: &Budget) -> Result<Map> {
        let outputs: Vec<Affine> = self.outputs.iter().copied().map(Affine::var).collect();
        let mut pairs = Set::empty();
        for (domain, values) in pieces {
            pairs = pairs.union(&domain.intersect(&Set::all_equal(&outputs, &values)?, budget)?);
        }
        Ok(Map { pairs, ..self.clone() })
    }
}
