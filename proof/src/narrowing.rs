//! Finds integer arithmetic that moved to a narrower kind.
//!
//! Subscripts and tests are compared as whole numbers, whatever their kinds. So `a(8*i)` would stay the same when
//! `integer(8) :: i` becomes `integer :: i`, although only the new product can overflow.

use fortdiff_semantics::ir::{Operator, Precision, Procedure, Statement, Type};
use fortdiff_tree::Node;
use indexmap::IndexMap;

use crate::sides::{Both, Side};

/// A new operation of a kind that the statements use more often, while they use a wider one less.
pub fn narrowed_operation<'t>(old: &Procedure, statements: Both<&[&Statement<'t>]>) -> Option<Node<'t>> {
    let mut operations: IndexMap<Type, Both<Vec<Node>>> = IndexMap::new();
    for side in Side::BOTH {
        for statement in statements[side] {
            statement.walk_expressions(&mut |part| {
                let may_overflow =
                    matches!(part.operator(), Some(Operator::Add | Operator::Subtract | Operator::Multiply));
                if may_overflow && part.ty.is_integer() {
                    operations.entry(part.ty).or_default()[side].push(part.node);
                }
            });
        }
    }
    let lost: Vec<Type> =
        operations.iter().filter(|(_, nodes)| nodes.new.len() < nodes.old.len()).map(|it| *it.0).collect();
    // A kind that is not known may be wider. Only a temporary can give it up, since all else keeps its type.
    let may_be_wider = |lost: Type| {
        matches!(lost.precision(), Some(Precision::Named(_)))
            && old.variables.iter().any(|it| it.is_temporary() && it.ty == lost)
    };
    let mut gained = operations.iter().filter(|(_, nodes)| nodes.new.len() > nodes.old.len());
    let is_narrower = |kind: Type| lost.iter().any(|&it| kind.narrows(it) || may_be_wider(it));
    gained.find(|it| is_narrower(*it.0)).map(|(_, nodes)| nodes.new[0])
}
