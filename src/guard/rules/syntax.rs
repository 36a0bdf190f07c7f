//! Parses flat text with brush-parser, within limits that keep it quick and off the end of the stack.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token};

use super::{Refusal, Verdict};

pub const MAX_DEPTH: usize = 16;
pub const TOO_DEEP: Refusal = Refusal::TooBig { limit: "nested over 16 deep" };
/// The parser's time doubles with each `case` inside another.
const MAX_CASE_DEPTH: usize = 4;
/// The parser recurses once for each operator of a `[[ … ]]`.
const MAX_TEST_TOKENS: usize = 200;
/// The parser panics on a file descriptor that overflows.
const MAX_DESCRIPTOR_DIGITS: usize = 9;

pub fn parser_options() -> ParserOptions {
    // `expand` handles the tilde, as the parser panics on one before a huge number.
    ParserOptions { enable_extended_globbing: false, tilde_expansion_at_word_start: false, ..ParserOptions::default() }
}

pub fn parse(flat: &str) -> Verdict<Program> {
    let options = parser_options();
    let tokens =
        brush_parser::uncached_tokenize_str(flat, &options.tokenizer_options()).map_err(Refusal::unreadable)?;
    check_limits(&tokens)?;
    // The parser's own message gives a position in the flat text, which the agent never saw.
    brush_parser::parse_tokens(&tokens, &options).map_err(|_| Refusal::unreadable("a syntax error"))
}

fn check_limits(tokens: &[Token]) -> Verdict {
    let mut closers: Vec<&str> = Vec::new();
    let mut test_start = None;
    let mut at_command = true;
    let text_at = |index: usize| tokens.get(index).map_or("", Token::to_str);
    for (index, token) in tokens.iter().enumerate() {
        let text = token.to_str();
        let closer = match text {
            "(" => Some(")"),
            "{" if at_command => Some("}"),
            "if" if at_command => Some("fi"),
            "case" if at_command => Some("esac"),
            "for" | "while" | "until" if at_command => Some("done"),
            "coproc" if at_command && text_at(index + 1) == "coproc" => return Err(TOO_DEEP),
            _ => None,
        };
        let closes = closers.last() == Some(&text) && (at_command || text == ")");
        if closes {
            closers.pop();
        }
        closers.extend(closer);
        if closers.len() > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        if closers.iter().filter(|&&closer| closer == "esac").count() > MAX_CASE_DEPTH {
            return Err(Refusal::TooBig { limit: "`case` nested over 4 deep" });
        }

        match text {
            "[[" if at_command => _ = test_start.get_or_insert(index),
            "]]" => test_start = None,
            _ => {}
        }
        if test_start.is_some_and(|start| index - start > MAX_TEST_TOKENS) {
            return Err(Refusal::TooBig { limit: "over 200 words in one `[[ ]]`" });
        }
        if text.len() > MAX_DESCRIPTOR_DIGITS
            && text.bytes().all(|byte| byte.is_ascii_digit())
            && text_at(index + 1).starts_with(['<', '>'])
            && token.location().end.index == tokens[index + 1].location().start.index
        {
            return Err(Refusal::unreadable("a file descriptor is out of range"));
        }

        at_command = match token {
            Token::Operator(..) => !text.contains(['<', '>']),
            Token::Word(..) => {
                let names_body = index > 0 && matches!(text_at(index - 1), "function" | "coproc");
                closes || names_body || (at_command && precedes_command(text))
            }
        };
    }
    Ok(())
}

fn precedes_command(word: &str) -> bool {
    matches!(word, "{" | "!" | "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "time" | "-p" | "coproc")
}
