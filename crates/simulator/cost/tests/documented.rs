//! Checks that the table in docs/cost-model.md matches the model's constants.

use warpomp_cost::constants::{Constant, TABLE};

#[test]
fn documentation_lists_every_constant() {
    let row =
        |Constant {
             name,
             value,
             source,
             description,
         }: &Constant| { format!("| `{name}` | {value} | {source:?} | {description} |\n") };
    let rows: String = TABLE.iter().map(row).collect();
    let documentation = include_str!("../../../../docs/cost-model.md");
    assert!(
        documentation.contains(&format!("|---|\n{rows}\n")),
        "docs/cost-model.md should have:\n{rows}"
    );
}
