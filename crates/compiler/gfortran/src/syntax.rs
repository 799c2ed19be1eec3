//! The nested lists of which a gfortran module file consists.

use anyhow::{Context, Result, ensure};

/// gfortran's expressions nest far less. The limit bounds every recursion over a [`Node`].
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// A keyword or an integer.
    Word(String),
    /// The contents of a quoted string.
    Text(String),
    List(Vec<Node>),
}

impl Node {
    /// The elements of a list. An atom has none.
    pub fn elements(&self) -> &[Node] {
        match self {
            Self::List(elements) => elements,
            _ => &[],
        }
    }

    pub fn get(&self, index: usize) -> Option<&Node> {
        self.elements().get(index)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Word(text) | Self::Text(text) => Some(text),
            Self::List(_) => None,
        }
    }

    pub fn as_number(&self) -> Option<usize> {
        self.as_str()?.parse().ok()
    }

    pub fn get_str(&self, index: usize) -> Option<&str> {
        self.get(index)?.as_str()
    }

    pub fn get_number(&self, index: usize) -> Option<usize> {
        self.get(index)?.as_number()
    }
}

/// The top-level nodes of `text`.
pub fn parse_nodes(text: &str) -> Result<Vec<Node>> {
    let (mut nodes, mut open_lists) = (Vec::new(), Vec::new());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '(' => {
                ensure!(
                    open_lists.len() < MAX_DEPTH,
                    "lists nest more than {MAX_DEPTH} deep"
                );
                open_lists.push(std::mem::take(&mut nodes));
            }
            ')' => {
                let parent = open_lists.pop().context("a `)` has no `(`")?;
                let list = std::mem::replace(&mut nodes, parent);
                nodes.push(Node::List(list));
            }
            '\'' => {
                let mut contents = String::new();
                loop {
                    let next = characters.next().context("a string is not terminated")?;
                    if next == '\'' && characters.next_if_eq(&'\'').is_none() {
                        break;
                    }
                    contents.push(next);
                }
                nodes.push(Node::Text(contents));
            }
            _ if character.is_whitespace() => {}
            _ => {
                let mut word = String::from(character);
                let is_in_word = |next: &char| !next.is_whitespace() && !"()'".contains(*next);
                word.extend(std::iter::from_fn(|| characters.next_if(is_in_word)));
                nodes.push(Node::Word(word));
            }
        }
    }
    ensure!(open_lists.is_empty(), "a `(` has no `)`");
    Ok(nodes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{RngSeed, TestRunner};

    fn print_node(node: &Node) -> String {
        match node {
            Node::Word(word) => word.clone(),
            Node::Text(text) => format!("'{}'", text.replace('\'', "''")),
            Node::List(elements) => {
                format!(
                    "({})",
                    Vec::from_iter(elements.iter().map(print_node)).join("\n")
                )
            }
        }
    }

    #[test]
    fn printed_nodes_parse_to_themselves() {
        let atom = prop_oneof![
            "[A-Z0-9_-]{1,8}".prop_map(Node::Word),
            "[a-c '()]{0,6}".prop_map(Node::Text)
        ];
        let node = atom.prop_recursive(4, 32, 5, |inner| {
            prop::collection::vec(inner, 0..5).prop_map(Node::List)
        });
        let config = ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let result = TestRunner::new(config).run(&node, |node| {
            prop_assert_eq!(parse_nodes(&print_node(&node)).unwrap(), [node]);
            Ok(())
        });
        result.unwrap();
    }

    #[test]
    fn unbalanced_text_is_rejected() {
        for text in ["(a", "a)", "'a", &"(".repeat(MAX_DEPTH + 1)] {
            assert!(parse_nodes(text).is_err(), "{text}");
        }
    }
}
