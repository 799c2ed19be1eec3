//! Parses flang's dump of its parse tree, in which macros, includes and continuations are resolved.

/// One line of the dump: a node, and the chain of single children that follows it.
#[derive(Default)]
pub struct Node {
    labels: Vec<String>,
    /// What follows ` = `, without quotes.
    pub value: String,
    pub children: Vec<Node>,
}

impl Node {
    /// The root of `dump`. Each line has one `| ` for each of its ancestors.
    pub fn parse(dump: &str) -> Self {
        let mut root = Self::default();
        for line in dump.lines() {
            let text = line.trim_start_matches("| ");
            let mut parent = &mut root;
            for _ in 0..(line.len() - text.len()) / 2 {
                let Some(index) = parent.children.len().checked_sub(1) else {
                    break;
                };
                parent = &mut parent.children[index];
            }
            let (labels, value) = text.split_once(" = ").unwrap_or((text, ""));
            parent.children.push(Self {
                labels: labels.split(" -> ").map(str::to_owned).collect(),
                value: value.trim_matches('\'').to_owned(),
                children: Vec::new(),
            });
        }
        root
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own == label)
    }

    /// The label that follows `label` in the chain.
    pub fn get_label_after(&self, label: &str) -> Option<&str> {
        let mut labels = self.labels.iter().skip_while(|own| *own != label);
        labels.nth(1).map(String::as_str)
    }

    /// This node and its descendants, in source order.
    pub fn list_subtree(&self) -> Vec<&Self> {
        let (mut nodes, mut stack) = (Vec::new(), vec![self]);
        while let Some(node) = stack.pop() {
            nodes.push(node);
            stack.extend(node.children.iter().rev());
        }
        nodes
    }
}
