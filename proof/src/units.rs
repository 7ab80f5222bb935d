//! The verdict on a file, a module or a procedure, from those on its parts.

use fortdiff_results::{Proof, Verdict};
use fortdiff_semantics::ir::{Program, Unit, procedures};
use fortdiff_tree::{Kind, Language, Node};

use super::declarations::{Parts, are_declared_alike, is_identical};
use super::{Obstacle, Proved};

struct Judge<'j, 't> {
    roots: [Unit<'t>; 2],
    programs: &'j [Program<'t>; 2],
    /// On each procedure's own declarations and statements.
    own: Vec<Proof>,
    out: Vec<Proof>,
}

/// Turns the proofs on procedures' own code into proofs on whole units, the roots included.
pub fn conclude<'t>(roots: [Unit<'t>; 2], programs: &[Program<'t>; 2], own: Vec<Proof>) -> Vec<Proof> {
    let mut judge = Judge { roots, programs, own, out: Vec::new() };
    let _ = judge.unit(roots.map(|it| it.node));
    // A unit that moved within the file is still judged alone.
    for Proof { old, new, .. } in judge.own.clone() {
        if !judge.out.iter().any(|it| (it.old, it.new) == (old, new)) {
            let _ = judge.unit([roots[0].at_id(old).node, roots[1].at_id(new).node]);
        }
    }
    judge.out
}

impl<'t> Judge<'_, 't> {
    fn unit(&mut self, [old, new]: [Node<'t>; 2]) -> Proved {
        if is_identical(old, new) {
            return Ok(Verdict::Cosmetic);
        }
        let parts = [Parts::of(old), Parts::of(new)];
        let (mut result, mut unpaired) =
            (self.own_code([old, new], &parts), parts[1].units.iter().collect::<Vec<_>>());
        for (setting, unit) in &parts[0].units {
            let is_partner = |(other_setting, other): &&(_, Node)| {
                other_setting == setting
                    && (other.kind(), other.unit_name()) == (unit.kind(), unit.unit_name())
            };
            let inner = match unpaired.iter().position(is_partner) {
                Some(at) => self.unit([*unit, unpaired.remove(at).1]),
                None => Err(None),
            };
            result = result.and_then(|own| Ok(own.max(inner.map_err(|_| Obstacle::None)?)));
        }
        let plain = Verdict::of_edited(old, new);
        let result = match result {
            _ if plain == Verdict::Directives => Ok(plain),
            Ok(_) if !unpaired.is_empty() => Err(None),
            result => result.map(|verdict| verdict.max(Verdict::Equivalent)),
        };
        let (verdict, obstacle) =
            (*result.as_ref().unwrap_or(&Verdict::Changed), result.clone().err().flatten());
        self.out.push(Proof { old: old.id(), new: new.id(), verdict, obstacle });
        result
    }

    fn own_code(&self, nodes: [Node<'t>; 2], parts: &[Parts<'t>; 2]) -> Proved {
        let [old, new] = nodes;
        let is_procedure =
            old.parent().is_some_and(|parent| procedures(parent).iter().any(|it| it.id() == old.id()));
        if is_procedure {
            let proof = self.own.iter().find(|it| (it.old, it.new) == (old.id(), new.id())).ok_or(None)?;
            return if proof.verdict == Verdict::Changed {
                Err(proof.obstacle.clone())
            } else {
                Ok(proof.verdict)
            };
        }
        let units = [self.roots[0].at(old), self.roots[1].at(new)];
        let has_same_names = old.tree().language == Language::C
            || old.kind() != Kind::Module && parts[0].names == parts[1].names;
        if !(parts[0].has_same_rest(&parts[1], true)
            && (has_same_names || are_declared_alike(self.programs.each_ref(), units, parts, None)))
        {
            return Err(None);
        }
        Ok(if parts[0].has_same_directives(&parts[1]) { Verdict::Cosmetic } else { Verdict::Directives })
    }
}
