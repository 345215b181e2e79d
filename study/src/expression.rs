//! The parser of a study's arithmetic expressions.

use inducta_common::expression::{FUNCTIONS, Node, Operator};

use crate::error::{InputError, check_count_limit};
use crate::limits;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expression {
    root: Node,
    names: Vec<String>,
}

const BINARY_FUNCTIONS: &[(&str, Operator)] = &[
    ("min", Operator::Min),
    ("max", Operator::Max),
    ("pow", Operator::Power),
    ("atan2", Operator::Atan2),
    ("hypot", Operator::Hypot),
];

impl Expression {
    pub fn from_number(value: f64) -> Self {
        Self { root: Node::Number(value), names: Vec::new() }
    }

    pub fn parse(text: &str) -> Result<Self, InputError> {
        check_count_limit(text.chars().count(), limits::MAX_EXPRESSION_CHARACTERS, "characters in an expression")?;
        let mut parser = Parser { remaining: text.trim_start(), names: Vec::new(), depth: 0 };
        let root = parser.parse_sum()?;
        if !parser.remaining.is_empty() {
            let hint = "write `*` between factors and a point in decimals, and give no unit";
            return Err(parser.build_expected_error("an operator").with_hint(hint));
        }
        Ok(Self { root, names: parser.names })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// `resolve_value` maps an index into [`names`](Self::names) to its value.
    pub fn evaluate(&self, resolve_value: &impl Fn(usize) -> f64) -> f64 {
        self.root.evaluate(resolve_value)
    }

    /// Replaces each name with the node from `resolve_node`, and folds constants.
    pub fn substitute(&self, resolve_node: &impl Fn(usize) -> Node) -> Node {
        self.root.substitute(resolve_node)
    }
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether an expression can use `name` without backticks.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|character: char| !character.is_numeric()) && name.chars().all(is_identifier_character)
}

struct Parser<'a> {
    /// The unparsed input, without leading whitespace.
    remaining: &'a str,
    names: Vec<String>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self, byte_count: usize) -> &'a str {
        let (token, rest) = self.remaining.split_at(byte_count);
        self.remaining = rest.trim_start();
        token
    }

    fn consume(&mut self, token: &str) -> bool {
        self.remaining.starts_with(token) && !self.advance(token.len()).is_empty()
    }

    fn build_expected_error(&self, expected_token: &str) -> InputError {
        let excerpt: String = self.remaining.lines().next().unwrap_or_default().chars().take(20).collect();
        InputError::new(match self.remaining {
            "" => format!("the expression ends where {expected_token} should follow"),
            _ => format!("expected {expected_token} in the expression, before `{excerpt}`"),
        })
    }

    fn parse_left_associative(
        &mut self,
        operators: [(&str, Operator); 2],
        parse_term: fn(&mut Self) -> Result<Node, InputError>,
    ) -> Result<Node, InputError> {
        let mut left = parse_term(self)?;
        while let Some((_, operator)) = operators.iter().find(|(token, _)| self.consume(token)) {
            left = Node::new_binary(*operator, left, parse_term(self)?);
        }
        Ok(left)
    }

    fn parse_sum(&mut self) -> Result<Node, InputError> {
        self.parse_left_associative([("+", Operator::Add), ("-", Operator::Subtract)], Self::parse_product)
    }

    fn parse_product(&mut self) -> Result<Node, InputError> {
        self.parse_left_associative([("*", Operator::Multiply), ("/", Operator::Divide)], Self::parse_factor)
    }

    /// Exponentiation binds tighter than a unary sign on its left, and is right-associative.
    fn parse_factor(&mut self) -> Result<Node, InputError> {
        self.depth += 1;
        if self.depth > limits::MAX_EXPRESSION_DEPTH {
            let cause = format!("the expression is nested too deeply: the limit is {}", limits::MAX_EXPRESSION_DEPTH);
            return Err(InputError::new(cause).with_hint("move a subexpression to [parameters]"));
        }
        let node = if self.consume("-") {
            Node::new_binary(Operator::Multiply, self.parse_factor()?, Node::Number(-1.0))
        } else if self.consume("+") {
            self.parse_factor()?
        } else {
            let base = self.parse_operand()?;
            if self.consume("^") || self.consume("**") {
                Node::new_binary(Operator::Power, base, self.parse_factor()?)
            } else {
                base
            }
        };
        self.depth -= 1;
        Ok(node)
    }

    fn parse_operand(&mut self) -> Result<Node, InputError> {
        if self.consume("(") {
            let inner = self.parse_sum()?;
            return if self.consume(")") { Ok(inner) } else { Err(self.build_expected_error("`)`")) };
        }
        if self.remaining.starts_with(|character: char| character.is_ascii_digit() || character == '.') {
            return self.parse_number();
        }
        let mut name = self.parse_identifier()?.to_owned();
        if self.consume("(") {
            return self.parse_call(&name);
        }
        while self.consume(".") {
            name = format!("{name}.{}", self.parse_identifier()?);
        }
        Ok(Node::Name(self.names.iter().position(|known_name| *known_name == name).unwrap_or_else(|| {
            self.names.push(name);
            self.names.len() - 1
        })))
    }

    fn parse_number(&mut self) -> Result<Node, InputError> {
        let mut rest = self
            .remaining
            .trim_start_matches(|character: char| character.is_ascii_digit() || character == '.' || character == '_');
        let exponent = rest.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
        if let Some(digits) = exponent.filter(|digits| digits.starts_with(|character: char| character.is_ascii_digit()))
        {
            rest = digits.trim_start_matches(|character: char| character.is_ascii_digit());
        }
        let token = self.advance(self.remaining.len() - rest.len());
        token
            .replace('_', "")
            .parse()
            .map(Node::Number)
            .map_err(|_| InputError::new(format!("`{token}` is not a number")))
    }

    /// Parses an identifier, or any text enclosed in backticks.
    fn parse_identifier(&mut self) -> Result<&'a str, InputError> {
        if let Some((quoted, _)) = self.remaining.strip_prefix('`').and_then(|rest| rest.split_once('`')) {
            self.advance(quoted.len() + 2);
            return Ok(quoted);
        }
        match self.remaining.find(|character| !is_identifier_character(character)).unwrap_or(self.remaining.len()) {
            0 => Err(self.build_expected_error("a number or a name")),
            byte_count => Ok(self.advance(byte_count)),
        }
    }

    fn parse_call(&mut self, name: &str) -> Result<Node, InputError> {
        let first_argument = self.parse_sum()?;
        let mut other_arguments = Vec::new();
        while self.consume(",") {
            other_arguments.push(self.parse_sum()?);
        }
        if !self.consume(")") {
            return Err(self.build_expected_error("`)`"));
        }
        if let Some(function) = FUNCTIONS.iter().position(|(known_name, _)| *known_name == name) {
            let arity_error = || InputError::new(format!("`{name}` takes one argument"));
            return other_arguments
                .is_empty()
                .then(|| Node::new_call(function, first_argument))
                .ok_or_else(arity_error);
        }
        let known_names =
            FUNCTIONS.iter().map(|function| function.0).chain(BINARY_FUNCTIONS.iter().map(|function| function.0));
        let &(_, operator) = BINARY_FUNCTIONS
            .iter()
            .find(|(known_name, _)| *known_name == name)
            .ok_or_else(|| InputError::unknown_name("function", name, known_names))?;
        if other_arguments.is_empty()
            || (other_arguments.len() > 1 && !matches!(operator, Operator::Min | Operator::Max))
        {
            return Err(InputError::new(format!("`{name}` takes two arguments")));
        }
        Ok(other_arguments.into_iter().fold(first_argument, |left, right| Node::new_binary(operator, left, right)))
    }
}
