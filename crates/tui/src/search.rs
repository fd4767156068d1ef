//! Reading a search as it is typed.

use evidence_index::Filter;

use crate::CommandError;

/// The filters of `list` as a shell would split them, or else a text as it stands.
pub(crate) fn filter_of(search: &str) -> Result<Filter, CommandError> {
    if !search.starts_with("--") {
        return Ok(Filter::parse((!search.is_empty()).then_some(("text", search)))?);
    }
    let mut words = shlex::split(search).ok_or(CommandError::BadSearch)?.into_iter();
    let mut pairs = Vec::new();
    while let Some(word) = words.next() {
        let option = word.strip_prefix("--").ok_or(CommandError::BadSearch)?;
        pairs.push(match option.split_once('=') {
            Some((name, value)) => (name.to_owned(), value.to_owned()),
            None if option == "denied" => (option.to_owned(), String::new()),
            None => (option.to_owned(), words.next().unwrap_or_default()),
        });
    }
    Ok(Filter::parse(pairs)?)
}
