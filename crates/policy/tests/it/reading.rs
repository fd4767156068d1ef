use super::*;

#[test]
fn a_mistake_is_an_error_that_says_where() {
    for (text, expected) in [
        ("{compleet: true}", "unknown field `compleet`"),
        ("{rules: [{tool: 'a', nevr: true}]}", "rules[0].nevr: unknown field"),
        ("{rules: [{tool: 'a', needs: 'aproval'}]}", "rules[0].needs: unknown variant"),
        ("{rules: [{tool: 'a'}]}", "rules[0]: expected either"),
        ("{rules: [{never: true, needs: 'approval'}]}", "rules[0]: expected either"),
        (
            "{rules: [{args: '(', never: true}]}",
            "`args`: it is not a regular expression: unclosed group",
        ),
        ("{rules: [{file: 'a[', never: true}]}", "`file`: unclosed character class"),
        ("{rules: [{tool: '', never: true}]}", "`tool`: it is empty"),
        (
            "{rules: [\n{args: 'rm\\s+-rf', never: true}]}",
            r"line 2: JSON5 does not keep the backslash of `\s`",
        ),
        ("{rules: [], rules: []}", "duplicate field `rules`"),
        ("{keptDays: null}", "keptDays: "),
        ("{keptDays: -1}", "keptDays: "),
        ("{keptDays: 1.5}", "keptDays: "),
        ("{complete: 'true'}", "complete: "),
        ("{} {complete: true}", "trailing"),
        ("[]", "expected"),
        (" \n", "it is empty"),
    ] {
        let error = Policy::from_bytes(text.as_bytes()).expect_err(text).to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn a_file_is_read_as_editors_save_it() {
    let text = "\u{feff}// it's \\s\r\n{ /* \\d ' */ rules: [{name: 'é', args: '\\\\bx', never: true,},],}\r\n";
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.as_bytes(), &utf16] {
        let policy = Policy::from_bytes(bytes).unwrap();
        assert_eq!(Compliance::new(&policy).notes(), ["rule \"é\" matched nothing"]);
    }
    assert!(Policy::from_bytes(&utf16[2..]).unwrap_err().to_string().contains("UTF-8"));
}
