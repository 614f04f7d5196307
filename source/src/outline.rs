//! Where the functions and the comments of a C file are. It relies on the kernel's style, in which a
//! function's own braces, and no others, stand alone in the first column.

use std::ops::RangeInclusive;

/// What stands before a function's name in its head, and has parentheses too.
const ATTRIBUTES: [&str; 5] = [
    "__attribute__",
    "__printf",
    "__section",
    "__aligned",
    "__alloc_size",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    /// From its head to its closing brace.
    pub lines: RangeInclusive<u32>,
}

pub struct Outline {
    /// Each line without its comments.
    code: Vec<String>,
    functions: Vec<Function>,
    /// The bodies of structures, enumerations and initialisers.
    definitions: Vec<RangeInclusive<u32>>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let code = without_comments(text);
        let (mut functions, mut definitions) = (Vec::new(), Vec::new());
        // The first line since the last statement at the top level, and what has been opened there.
        let (mut first, mut head, mut open) = (1, String::new(), None::<bool>);
        for (number, line) in (1..).zip(&code) {
            match open {
                Some(is_function) if line.starts_with('}') => {
                    let (name, lines) = (name_in(&head), first..=number);
                    match is_function {
                        true => functions.push(Function { name, lines }),
                        false => definitions.push(lines),
                    }
                    (first, head, open) = (number + 1, String::new(), None);
                }
                Some(_) => {}
                None if line.is_empty()
                    || line.starts_with('#')
                    || line.ends_with(['}', '\\'])
                    || line.ends_with(';') && !line.starts_with('{') =>
                {
                    (first, head) = (number + 1, String::new());
                }
                None if line.starts_with('{') || line.ends_with('{') => {
                    head += line;
                    let before = head.split('{').next().unwrap_or_default();
                    open = Some(before.contains('(') && !before.contains('='));
                }
                None => head += &format!("{line} "),
            }
        }
        Self {
            code,
            functions,
            definitions,
        }
    }

    /// Without comments and outer spaces.
    pub fn code_at(&self, line: u32) -> &str {
        let code = self.code.get((line as usize).wrapping_sub(1));
        code.map_or("", |code| code.trim())
    }

    pub fn function_at(&self, line: u32) -> Option<&Function> {
        let next = (self.functions).partition_point(|function| *function.lines.end() < line);
        (self.functions.get(next)).filter(|function| function.lines.contains(&line))
    }

    pub fn is_in_definition(&self, line: u32) -> bool {
        let next = self
            .definitions
            .partition_point(|lines| *lines.end() < line);
        (self.definitions.get(next)).is_some_and(|lines| lines.contains(&line))
    }
}

/// The words of a line that could be names.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

/// `SYSCALL_DEFINE1(dup, ...)` is `sys_dup`, which the names of its entry points end in.
fn name_in(head: &str) -> String {
    let mut parts = head.split('(');
    while let Some(part) = parts.next() {
        match identifiers(part).last().unwrap_or_default() {
            name if ATTRIBUTES.contains(&name) => {}
            name if name.contains("SYSCALL_DEFINE") => {
                let call = identifiers(parts.next().unwrap_or_default()).next();
                return format!("sys_{}", call.unwrap_or_default());
            }
            "" => {}
            name => return name.into(),
        }
    }
    String::new()
}

fn without_comments(text: &str) -> Vec<String> {
    let mut is_in_comment = false;
    let strip = |line: &str| {
        let (mut code, mut quote, mut chars) = (String::new(), None, line.chars().peekable());
        while let Some(c) = chars.next() {
            match (c, quote) {
                ('*', _) if is_in_comment => is_in_comment = chars.next_if_eq(&'/').is_none(),
                _ if is_in_comment => {}
                ('/', None) if chars.next_if_eq(&'/').is_some() => break,
                ('/', None) if chars.next_if_eq(&'*').is_some() => is_in_comment = true,
                ('\\', Some(_)) => code.extend([c].into_iter().chain(chars.next())),
                ('"' | '\'', _) if quote.is_none_or(|open| open == c) => {
                    quote = quote.xor(Some(c));
                    code.push(c);
                }
                _ => code.push(c),
            }
        }
        code.truncate(code.trim_end().len());
        code
    };
    text.lines().map(strip).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = r#"/* int not_one(void)
{ */
static const struct ops ops = {
	.read = reader, // "
};

static __printf(1, 2) int
reader(const char *text,
       ...)
{
	if (text[0] == '"') { /* why */
out:
		return strlen("/*");
	}
}
EXPORT_SYMBOL(reader);
SYSCALL_DEFINE1(dup, int, fd)
{ one();
}
"#;

    #[test]
    fn each_line_is_in_its_function_or_definition_and_comments_are_no_code() {
        let outline = Outline::of(FILE);
        let function = |line| outline.function_at(line).cloned();
        let found = [7, 17].map(|line| function(line).map(|own| (own.name, own.lines)));
        let expected = [("reader".into(), 7..=15), ("sys_dup".into(), 17..=19)];
        assert_eq!(found, expected.map(Some));
        assert_eq!([1, 4, 6, 16, 20].map(function), [const { None }; 5]);
        assert_eq!(
            [2, 4, 11].map(|line| outline.is_in_definition(line)),
            [false, true, false]
        );
        assert_eq!(
            [0, 2, 4, 11, 13].map(|line| outline.code_at(line)),
            [
                "",
                "",
                ".read = reader,",
                r#"if (text[0] == '"') {"#,
                r#"return strlen("/*");"#
            ]
        );
    }
}
