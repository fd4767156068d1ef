//! Tokens that their provider marks, so that they are known wherever they stand.
//!
//! Lengths are minimums and alphabets are generous, because providers lengthen tokens without
//! notice and a token must be masked to its end.

use std::ops::Range;

use Body::{Alnum, Base64, Dotted, Hex, Upper, Url};

use super::scan::Scan;
use crate::lines::{bounded, in_word, is_base64, skip, skip_back};
use crate::secret::Secret;
use crate::words::{is_all_words, is_filler, names_algorithm};

/// The alphabet of a token.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    Hex,
    /// Capitals and digits.
    Upper,
    Alnum,
    /// Letters, digits, `-` and `_`.
    Url,
    /// Parts of [`Url`], joined by at least this many dots.
    Dotted(usize),
    /// Either kind of base64.
    Base64,
}

pub(super) struct Token {
    pub(super) kind: &'static str,
    /// Triggers, separated by `|`.
    pub(super) marks: &'static str,
    pub(super) body: Body,
    /// The alphabet and the fewest characters before the mark. With none, the mark starts a word.
    pub(super) before: Option<(Body, usize)>,
    /// The fewest characters after it.
    pub(super) after: usize,
}

const fn prefix(kind: &'static str, marks: &'static str, body: Body, after: usize) -> Token {
    Token { kind, marks, body, before: None, after }
}

const fn infix(
    kind: &'static str,
    before: (Body, usize),
    marks: &'static str,
    body: Body,
    after: usize,
) -> Token {
    Token { kind, marks, body, before: Some(before), after }
}

#[rustfmt::skip]
pub(super) const TOKENS: &[Token] = &[
    // Models
    prefix("anthropic", "sk-ant-", Url, 20),
    prefix("openrouter", "sk-or-", Url, 20),
    prefix("openai", "sk-proj-|sk-svcacct-|sk-admin-|sk-None-", Url, 20),
    prefix("api-key", "sk-", Url, 20),
    prefix("api-key", "sk_", Alnum, 32),
    prefix("bedrock", "ABSK|bedrock-api-key-", Base64, 60),
    prefix("cerebras", "csk-", Alnum, 40),
    prefix("groq", "gsk_", Alnum, 40),
    prefix("huggingface", "hf_|api_org_", Alnum, 30),
    prefix("jina", "jina_", Url, 50),
    prefix("langsmith", "lsv2_", Url, 32),
    prefix("nvidia", "nvapi-", Url, 40),
    prefix("perplexity", "pplx-", Alnum, 40),
    prefix("pinecone", "pcsk_", Url, 40),
    prefix("replicate", "r8_", Alnum, 32),
    prefix("tavily", "tvly-", Url, 24),
    prefix("together", "tgp_v1_", Url, 32),
    prefix("wandb", "wandb_v1_", Url, 40),
    prefix("xai", "xai-", Alnum, 40),
    // Clouds
    prefix("alibaba", "LTAI", Alnum, 12),
    prefix("aws", "AKIA|ASIA|ABIA|ACCA", Upper, 16),
    prefix("aws", "IQoJb3JpZ2lu|FwoGZXIvYXdz|FQoGZXIvYXdz", Base64, 60),
    infix("azure", (Dotted(0), 3), "[78]Q~", Dotted(0), 30),
    infix("azure", (Alnum, 52), "JQQJ9", Alnum, 20),
    prefix("cloudflare", "cfut_|cfat_|cfk_|v1.0-", Url, 40),
    prefix("databricks", "dapi|dose", Hex, 32),
    prefix("digitalocean", "do[opr]_v1_", Hex, 40),
    prefix("fly", "fo1_|fm1a_|fm1r_|fm2_", Base64, 40),
    prefix("google", "AIza", Url, 30),
    prefix("google", "GOCSPX-", Url, 20),
    prefix("google", "ya29.|AQ.Ab", Dotted(0), 30),
    prefix("google", "1//0", Url, 40),
    infix("google", (Url, 7), ":APA91b", Url, 100),
    prefix("heroku", "HRKU-", Url, 30),
    prefix("netlify", "nf[pcoub]_", Alnum, 32),
    prefix("render", "rnd_", Alnum, 24),
    prefix("tailscale", "tskey-", Url, 20),
    prefix("tencent", "AKID", Alnum, 32),
    prefix("vercel", "vc[pikar]_|vercel_blob_rw_", Url, 32),
    prefix("yandex", "AQVN|y0_", Url, 35),
    prefix("yandex", "trnsl.1.1.|dict.1.1.|t1.9eu", Dotted(1), 40),
    // Databases
    prefix("aiven", "AVNS_", Url, 16),
    prefix("confluent", "cflt", Base64, 50),
    prefix("neon", "npg_|napi_", Alnum, 12),
    prefix("planetscale", "pscale_", Dotted(0), 32),
    prefix("supabase", "sbp_|sb_secret_", Url, 24),
    // Code, builds and packages
    prefix("artifactory", "AKCp|cmVmdGtu", Alnum, 50),
    prefix("atlassian", "ATATT|ATCTT|ATBB|BBDC-", Base64, 24),
    prefix("buildkite", "bkua_|bkct_|bkaa_", Dotted(0), 32),
    prefix("circleci", "CCIPAT_|CCIPRJ_", Url, 40),
    prefix("clojars", "CLOJARS_", Alnum, 40),
    prefix("crates-io", "cio", Alnum, 32),
    prefix("docker", "dckr_pat_|dckr_oat_|SWMTKN-", Url, 20),
    prefix("github", "gh[pousr]_|github_pat_", Dotted(0), 20),
    prefix("gitlab", "glpat-|gldt-|glrt-|glrtr-|glwt-|glptt-|glcbt-|glft-|glimt-|gloas-|glsoat-|glffct-|glagent-|GR1348941", Dotted(0), 20),
    prefix("npm", "npm_", Alnum, 32),
    prefix("nuget", "oy2", Alnum, 43),
    prefix("openshift", "sha256~", Url, 40),
    prefix("pulumi", "pul-", Hex, 40),
    prefix("pypi", "pypi-Ag", Url, 40),
    prefix("rubygems", "rubygems_", Hex, 40),
    prefix("sonar", "sq[upa]_|sgp_", Url, 40),
    infix("terraform", (Alnum, 10), ".atlasv1.", Url, 40),
    // Secret stores
    prefix("1password", "ops_eyJ", Base64, 40),
    prefix("1password", "A3-|1PRK-", Url, 35),
    prefix("age", "AGE-SECRET-KEY-", Url, 40),
    prefix("doppler", "dp.pt.|dp.st.|dp.sa.|dp.ct.|dp.scim.|dp.audit.", Dotted(0), 32),
    prefix("vault", "hv[sbr].", Url, 24),
    // Monitoring
    prefix("dynatrace", "dt0c|dt0s", Dotted(1), 60),
    prefix("grafana", "glsa_|glc_|eyJrIjoi", Base64, 32),
    prefix("new-relic", "NRAK-|NRAA-|NRII-|NRIQ-|NRRA-", Url, 24),
    prefix("posthog", "phx_", Alnum, 32),
    prefix("sentry", "sntrys_|sntryu_|sntrya_", Base64, 40),
    // Messages and mail
    prefix("brevo", "xkeysib-|xsmtpsib-", Url, 60),
    prefix("discord", "[MNO][DTjz][AEIMQUYcgk]", Dotted(2), 54),
    prefix("facebook", "EAA", Alnum, 80),
    infix("mailchimp", (Hex, 32), "-us1|-us2|-us3|-us4|-us5|-us6|-us7|-us8|-us9", Hex, 0),
    prefix("intercom", "dG9rO", Base64, 50),
    prefix("mailgun", "key-", Alnum, 32),
    prefix("resend", "re_", Url, 30),
    prefix("sendgrid", "SG.", Dotted(1), 50),
    prefix("slack", "xoxa-|xoxb-|xoxc-|xoxe-|xoxe.|xoxo-|xoxp-|xoxr-|xoxs-|xapp-|xwfp-", Dotted(0), 20),
    prefix("slack", "xoxd-", Base64, 20),
    infix("telegram", (Hex, 8), ":AA", Url, 30),
    prefix("twilio", "SK[0123456789abcdefABCDEF]", Hex, 31),
    prefix("twitter", "AAAAAAAAAAAAAAAAAAAAA", Base64, 80),
    // Payments and shops
    prefix("easypost", "EZAK|EZTK", Alnum, 50),
    prefix("mercado-pago", "APP_USR-", Url, 32),
    prefix("shopify", "shpat_|shpca_|shppa_|shpss_", Alnum, 32),
    prefix("square", "sq0atp-|sq0csp-", Url, 22),
    prefix("square", "EAAA", Url, 60),
    prefix("stripe", "[sr]k_live_|[sr]k_test_|[sr]k_prod_", Alnum, 16),
    prefix("stripe", "sk_org_", Url, 16),
    prefix("webhook", "whsec_", Base64, 24),
    // Work tools
    prefix("airtable", "pat", Dotted(1), 79),
    prefix("contentful", "CFPAT-", Url, 40),
    prefix("dropbox", "sl.", Dotted(0), 100),
    prefix("figma", "figd_|figu_", Url, 32),
    prefix("hubspot", "pat-na1-|pat-na2-|pat-eu1-", Url, 36),
    prefix("linear", "lin_api_|lin_oauth_", Alnum, 32),
    prefix("mapbox", "sk.eyJ", Dotted(1), 40),
    prefix("notion", "ntn_|secret_", Alnum, 40),
    prefix("postman", "PMAK-|PMAT-", Url, 24),
    prefix("prefect", "pnu_|pnb_", Alnum, 32),
    prefix("salesforce", "3MVG9|5Aep861", Dotted(0), 60),
    prefix("zoho", "1000.", Dotted(1), 65),
    // This project's own HTTP credentials
    prefix("evidence", "evtok_", Url, 40),
    // No one provider
    prefix("jwt", "eyJ", Dotted(2), 30),
    prefix("jwt", "eyJhbGciOiJub25l", Dotted(1), 20),
    prefix("jwt", "ZXlK", Base64, 48),
    prefix("paseto", "v[234].local.|v[234].public.", Dotted(0), 40),
];

impl Body {
    fn holds(self, byte: &u8) -> bool {
        let is_url = in_word(byte);
        match self {
            Hex => byte.is_ascii_hexdigit(),
            Upper => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alnum => byte.is_ascii_alphanumeric(),
            Url => is_url,
            Dotted(_) => is_url || matches!(byte, b'.' | b'~'),
            Base64 => is_url || is_base64(byte),
        }
    }
}

/// A mark this short also turns up by chance, or in names.
const SHORT_MARK: usize = 4;
/// How much of a token is judged. A JWT's second dot can come late.
const JUDGED_BYTES: usize = 16 * 1024;

impl Token {
    /// Where a token with its mark at `mark` would start.
    fn start(&self, scan: &Scan<'_>, mark: &Range<usize>) -> Option<usize> {
        let text = scan.text;
        if let Some((body, least)) = self.before {
            let start = skip_back(text, mark.start, |byte| body.holds(byte));
            return (mark.start - start >= least).then_some(start);
        }
        // A long mark with punctuation in it is no accident, even when glued to a word.
        let word = &text[mark.clone()];
        let ends_words = word.starts_with(b"sk"); // task-, disk_
        let distinct = word.len() > SHORT_MARK && !word.iter().all(is_base64) && !ends_words;
        (distinct || scan.starts_word(mark.start)).then_some(mark.start)
    }

    /// Whether a match is only a piece of a longer word, or of a block of base64.
    fn is_chance(&self, scan: &Scan<'_>, mark: &Range<usize>, token: &Range<usize>) -> bool {
        let text = scan.text;
        let (before, after) = (text[..token.start].last(), text.get(token.end));
        let could_be_base64 = text[mark.clone()].iter().all(is_base64);
        let in_base64 = (before.is_some_and(|byte| b"+/".contains(byte))
            && token.start - skip_back(text, token.start, is_base64) > 40)
            || after == Some(&b'+');
        after.is_some_and(u8::is_ascii_alphanumeric)
            || (could_be_base64 && in_base64 && !matches!(self.body, Dotted(_)))
    }
}

/// Masks the token whose mark is at `mark`, if it is one, and returns how far it read.
pub(super) fn read(scan: &mut Scan<'_>, row: usize, mark: Range<usize>) -> usize {
    let (token, text) = (&TOKENS[row], scan.text);
    let holds = |byte: &u8| token.body.holds(byte);
    let Some(start) = token.start(scan, &mark) else { return mark.start };
    let run_end = skip(text, mark.end, holds);
    let mut end = skip_back(text, run_end, |byte| *byte == b'.').max(mark.end);
    let body = bounded(&text[mark.end..end], 0, JUDGED_BYTES);
    let dots = if let Dotted(dots) = token.body { dots } else { 0 };
    if body.len() < token.after || memchr::memchr_iter(b'.', body).count() < dots {
        return run_end;
    }
    let is_name =
        !matches!(token.body, Hex | Upper) && (is_all_words(body) || names_algorithm(body));
    if is_name
        || (token.before.is_none() && (is_filler(body) || body.iter().all(|byte| *byte == body[0])))
        || token.is_chance(scan, &mark, &(start..end))
    {
        // A name can end in a real token, but a run this long is not read twice.
        return if body.len() > 256 { run_end } else { mark.end };
    }
    if matches!(token.body, Dotted(_)) {
        end = skip(text, end, |byte| *byte == b'=');
    }
    scan.found.push(Secret::of_kind(start..end, token.kind));
    end
}
