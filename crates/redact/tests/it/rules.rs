//! The built-in rules, on model-labelled cases in every presentation.

use evidence_redact::Redactor;
use fastrand::Rng;

use crate::cases::{Case, presentations};

/// Cases are separated by empty lines.
pub(crate) const SECRETS: &str = include_str!("secrets.txt");
/// One case a line.
pub(crate) const HARMLESS: &str = include_str!("harmless.txt");

/// Lists the first fault of each template, over several draws of it in each presentation.
fn faults<'a>(
    templates: impl Iterator<Item = &'a str>,
    is_right: impl Fn(&Case, &str, &str) -> bool,
) -> String {
    let (redactor, mut rng) = (Redactor::default(), Rng::with_seed(1));
    let mut fault = |template| {
        let case = Case::new(template, &mut rng);
        presentations(&case.text).into_iter().find_map(|(name, text)| {
            let redacted = redactor.text(&text, usize::MAX);
            let redacted = redacted.as_str();
            (!is_right(&case, &text, redacted))
                .then(|| format!("{name}: {redacted:?} from {text:?}\n"))
        })
    };
    templates.filter_map(|template| (0..4).find_map(|_| fault(template))).collect()
}

#[test]
fn secrets_are_masked() {
    let faults = faults(SECRETS.split("\n\n"), |case, _, redacted| !case.leaks_into(redacted));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn lines_beside_a_secret_are_kept() {
    let templates = SECRETS.split("\n\n").filter(|template| !template.contains("-----"));
    let faults = faults(templates, |case, text, redacted| {
        let mut lines = case.text.lines().filter(|line| !case.leaks_into(line));
        lines.all(|line| redacted.contains(line) || !text.contains(line))
    });
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn harmless_text_is_kept() {
    let faults = faults(HARMLESS.lines(), |_, text, redacted| text == redacted);
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn the_lines_around_a_word_can_show_it_to_be_harmless() {
    let templates = [
        "save({\n    id: user.id,\n    password: hash\n});",
        "| Variable | Use |\n|---|---|\n| `ACME_API_KEY` | key |\n| `ACME_CLIENT_ID` | id |",
        "+---+---+\n| name | type |\n+---+---+\n| accessToken | String |\n+---+---+\n| client | Object |",
        "Give the credentials to Zq4Kv9Tx first.\nclient = Zq4Kv9Tx(region)",
        "import Zq4Kv9Tx from 'zq';\nThe token is Zq4Kv9Tx",
        "type Login struct {\n\tAccessKey  string\n\tRegionName  string\n}",
    ];
    for text in templates {
        assert_eq!(Redactor::default().text(text, usize::MAX).as_str(), text);
    }
}

#[test]
fn passwords_that_people_choose_are_masked_where_settings_stand() {
    let places = [
        "DB_PASSWORD=§",
        "SECRET_KEY: §\nPORT: 80",
        "auth:\n  api_key: §\n  port: 80",
        "db:\n  hosts: a,\n  password: §",
        "\"password\": §",
        "- name: DB_PASSWORD\n  value: §",
        "password: ${DB_PASSWORD:§}",
        "[db]\npassword = §",
        "spring.datasource.password = §",
        "{\"existing_password\": \"§\"}",
        "{\"api_key\": \"§\"}",
        "host=db user=app password=§ dbname=shop",
        "deploy --secret-key § --now",
    ];
    let passwords = [
        "opensesame",
        "blueMonkeyDance",
        "red_fox_jumps_high",
        "Correct7Horse",
        "RandomHorseStaple",
        "change-the-world",
        "I<3pizza",
        "1.2.3.4",
    ];
    let crossed = places.iter().flat_map(|place| passwords.map(|password| (*place, password)));
    let others = [
        ("MYSQL_ROOT_PASSWORD: §", "12345"),
        ("{\"password\": \"§\"}", "root.pass"),
        ("{\"password\": \"§\"}", "мойпароль"),
        ("DB_PASSWORD=§", "パスワード太郎"),
        ("login --password §", "root.pass"),
        ("[\"login\", \"--password\", \"§\"]", "admin_pass"),
        ("token: §", "unusualpurpleelephantsnowstorm"),
        ("{\"access_token_secret\": \"§\"}", "walrus-secret"),
        ("{\"api_key\": \"§\"}", "walrus_key"),
        ("{\"client_secret\": \"§\"}", "top.secret"),
        ("{\"reset_password\": \"§\"}", "opensesame"),
        ("app:\n  secret_key: §", "walrus_key"),
        ("DB_PASSWORD=§", "my.token"),
        ("API_KEY=§", "walrus horse battery staple"),
        ("java -Dapp.secret=§ -jar app.jar", "supersecretkey"),
        ("helm install --set db.password=§,db.user=app", "john.smith"),
        ("settings['password'] == '§'", "secret123"),
        ("ACME_KEY=§", "unusualpurpleelephantsnowstorm"),
        ("X-Api-Key: §", "12345"),
        ("mongodb://User:§@db/", "admin_pass"),
        ("const secret = process.env.JWT_SECRET || '§';", "super-secret"),
    ];
    let redactor = Redactor::default();
    for (place, password) in crossed.chain(others) {
        let text = place.replace('§', password);
        assert_eq!(redactor.text(&text, usize::MAX).as_str(), place.replace('§', "[redacted]"));
    }
}

#[test]
fn masks_cover_the_value_and_no_more() {
    let text = Case::new(SECRETS, &mut Rng::with_seed(2)).text;
    insta::assert_snapshot!(Redactor::default().text(&text, usize::MAX).as_str());
}
