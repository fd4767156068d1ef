//! Signing in with the form, and what the cookie is good for.

use evidence_http::Scope;

use crate::site::{Answer, Site, job_routes};

fn sign_in(site: &Site, bearer: &str, job: &str, headers: &[(&str, &str)]) -> Answer {
    let form = format!("token=+{}&job={job}", &bearer["Bearer ".len()..]);
    site.send("POST", "/sign-in", headers, form.as_bytes())
}

fn cookie(site: &Site, bearer: &str) -> String {
    sign_in(site, bearer, "", &[]).is(303).header("set-cookie").split(';').next().unwrap().into()
}

fn status(site: &Site, cookie: &str) -> u16 {
    site.send("GET", "/", &[("cookie", &format!("theme=dark; {cookie}; a=b"))], b"").status
}

#[test]
fn a_browser_is_led_through_the_form_to_the_job() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let form = |id| site.send("GET", &format!("/evidence/{id}"), &[("accept", "text/html")], b"");
    assert!(form("job").is(401).text.contains(r#"name="job" value="job""#));
    assert_eq!(form("job").text, form("unknown").text.replace("unknown", "job"));

    let answer = sign_in(&site, &site.admin, "job", &[("origin", &site.url)]).is(303);
    assert_eq!(answer.header("location"), "/evidence/job");
    let (cookie, attributes) = answer.header("set-cookie").split_once("; ").unwrap();
    assert_eq!(attributes, "Max-Age=43200; Path=/; HttpOnly; SameSite=Lax");
    assert!(!site.admin.contains(cookie.split_once('=').unwrap().1));
    assert_eq!(site.send("GET", "/evidence/job", &[("cookie", cookie)], b"").verdict(), "PASS");
    assert_eq!(site.get("/?job=+job").is(303).header("location"), "/evidence/job");
}

#[test]
fn a_wrong_token_gets_the_form_again() {
    let site = Site::new();
    let answer = sign_in(&site, &format!("{}0", site.admin), "job", &[]).is(401);
    assert_eq!(answer.header("set-cookie"), "");
    assert!(answer.text.contains("not valid") && !answer.text.contains("evtok_"));
}

#[test]
fn the_address_that_a_form_was_sent_to_leads_home_and_signs_nobody_out() {
    let site = Site::new();
    let cookie = cookie(&site, &site.admin);
    for path in ["/sign-in", "/sign-out"] {
        let answer = site.send("GET", path, &[("cookie", &cookie)], b"").is(303);
        assert_eq!([answer.header("location"), answer.header("set-cookie")], ["/", ""]);
    }
    assert_eq!(status(&site, &cookie), 200);
}

#[test]
fn the_form_leads_nowhere_but_to_a_job() {
    let site = Site::new();
    for job in ["//example.com", "https://example.com", "..%2F..", "a%0D%0AX:+y", "%5Cexample"] {
        assert_eq!(sign_in(&site, &site.admin, job, &[]).is(303).header("location"), "/");
        site.get(&format!("/?job={job}")).is(200);
    }
}

#[test]
fn another_site_can_neither_sign_in_nor_out() {
    let site = Site::new();
    let others = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
    ];
    for header in others {
        sign_in(&site, &site.admin, "", &[header]).is(403);
        site.send("POST", "/sign-out", &[header], b"").is(403);
    }
    let proxied = [("sec-fetch-site", "same-origin"), ("origin", "https://evidence.example")];
    assert!(sign_in(&site, &site.admin, "", &proxied).header("set-cookie").ends_with("; Secure"));
}

#[test]
fn a_cookie_only_reads_and_keeps_its_tokens_limits() {
    let site = Site::new();
    site.record("mine", "agent:atlas:main");
    site.record("theirs", "agent:other:main");
    let cookie = cookie(&site, &site.bearer(Scope::Admin, &["atlas"]));
    let statuses = |id| {
        job_routes(id)
            .map(|(method, path)| site.send(method, &path, &[("cookie", &cookie)], b"").status)
    };
    assert_eq!(statuses("mine"), [200, 200, 200, 403, 403]);
    assert_eq!(statuses("theirs"), [404, 404, 404, 403, 403]);
}

#[test]
fn a_cookie_ends_with_its_token_with_signing_out_and_after_twelve_hours() {
    let site = Site::new();
    let bearer = site.bearer(Scope::Attach, &[]);
    let cookies = [&bearer, &site.admin, &site.admin].map(|bearer| cookie(&site, bearer));
    let statuses = || cookies.each_ref().map(|cookie| status(&site, cookie));
    assert_eq!(statuses(), [200, 200, 200]);
    site.tokens().revoke(&bearer["Bearer ".len()..]).unwrap();
    assert_eq!(statuses(), [401, 200, 200]);
    site.send("POST", "/sign-out", &[("cookie", &cookies[1])], b"").is(303);
    assert_eq!(statuses(), [401, 401, 200]);
    site.wait_seconds(12 * 60 * 60);
    assert_eq!(statuses(), [401, 401, 401]);
}

#[test]
fn signing_in_keeps_the_query_and_ends_the_earlier_session() {
    let site = Site::new();
    let form = site.send("GET", "/evidence/job?step=7", &[("accept", "text/html")], b"").is(401);
    assert!(form.text.contains(r#"name="query" value="step=7""#));
    let earlier = cookie(&site, &site.admin);
    let answer =
        sign_in(&site, &site.admin, "job&query=step%3D7%0D%0A%23", &[("cookie", &earlier)]);
    assert_eq!(answer.header("location"), "/evidence/job?step=7%0D%0A%23");
    assert_eq!(status(&site, &earlier), 401);
}

#[test]
fn a_cookie_downloads_only_for_an_admin_and_from_this_site() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let [admin, reader] =
        [&site.admin, &site.bearer(Scope::Attach, &[])].map(|it| cookie(&site, it));
    let ask = |cookie: &str, method, route: &str, from| {
        let path = format!("/api/jobs/job/evidence/{route}");
        site.send(method, &path, &[("cookie", cookie), from], b"").status
    };
    let (ours, page) = (("sec-fetch-site", "same-origin"), format!("{}/evidence/job", site.url));
    assert_eq!(ask(&admin, "GET", "bundle", ours), 200);
    assert_eq!(ask(&admin, "GET", "bundle", ("referer", &page)), 200);
    assert_eq!(ask(&admin, "GET", "bundle", ("sec-fetch-site", "cross-site")), 403);
    assert_eq!(ask(&admin, "GET", "bundle", ("referer", "http://tickets.example/1")), 403);
    assert_eq!(ask(&admin, "POST", "export", ours), 403);
    assert_eq!(ask(&reader, "GET", "bundle", ours), 403);
    let offers = |cookie| {
        site.send("GET", "/evidence/job", &[("cookie", cookie)], b"").text.contains("/bundle")
    };
    assert!(offers(&admin) && !offers(&reader));
}

#[test]
fn a_browser_gets_every_refusal_as_a_page_that_leads_home() {
    let site = Site::new();
    let _running = site.start("running", "agent:atlas:main");
    let headers = [("authorization", &*site.admin), ("accept", "text/html,*/*")];
    for (path, status, words) in [
        ("/evidence/unknown", 404, "no such job"),
        ("/nowhere", 404, "no such route"),
        ("/api/jobs/running/evidence/export", 405, "method"),
        ("/evidence/running?step=x", 400, "whole number"),
        ("/api/jobs?%3Cimg%3E=1", 400, "&lt;img&gt;"),
        ("/api/jobs/running/evidence/bundle", 409, "has not ended"),
    ] {
        let page = site.send_unchecked("GET", path, &headers, b"").is(status);
        assert!(page.header("content-type").starts_with("text/html"), "{path}");
        assert_eq!(page.header("cache-control"), "no-store");
        for part in [words, r#"href="/""#, r#"action="/sign-out""#] {
            assert!(page.text.contains(part), "{path} lacks {part}");
        }
    }
}
