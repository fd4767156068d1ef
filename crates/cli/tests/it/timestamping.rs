//! Timestamps from `openssl ts` behind a loopback server. `.ci/ledger.sh` runs the ignored tests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::auditing::{record, run};
use crate::sandbox::Sandbox;

const AUTHORITY_SETTINGS: &str = "[tsa]\ndefault_tsa=it\n[it]\nserial=serial\ndigests=sha256\n\
    default_policy=1.2.3.4\nsigner_digest=sha256\nclock_precision_digits=3\naccuracy=secs:30\n";

fn openssl(folder: &Path, arguments: &str) -> Vec<u8> {
    let mut command = Command::new("openssl");
    let output =
        command.args(arguments.split(' ')).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Starts an authority whose root certificate is `NAME.pem`, and gives its URL.
fn authority(sandbox: &Sandbox, name: &str, key: &str) -> String {
    let folder = sandbox.path(name);
    sandbox.write(&format!("{name}/tsa.cnf"), AUTHORITY_SETTINGS);
    let make = format!("req -x509 -nodes -newkey {key}");
    openssl(&folder, &format!("{make} -subj /CN={name} -keyout root.key -out ../{name}.pem"));
    openssl(
        &folder,
        &format!(
            "{make} -subj /CN=signer -keyout tsa.key -out tsa.pem -CA ../{name}.pem -CAkey root.key \
         -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=critical,timeStamping"
        ),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(|client| BufReader::new(client.unwrap())) {
            let head =
                client.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length = head
                .filter_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
            let mut query = vec![0; length.sum()];
            client.read_exact(&mut query).unwrap();
            std::fs::write(folder.join("query"), query).unwrap();
            let reply = "ts -reply -config tsa.cnf -queryfile query -signer tsa.pem -inkey tsa.key";
            let response = [b"HTTP/1.0 200 OK\r\n\r\n".to_vec(), openssl(&folder, reply)].concat();
            client.get_mut().write_all(&response).unwrap();
        }
    });
    url
}

fn configure(sandbox: &Sandbox, url: &str) {
    sandbox.write("home/kolo.json", format!("{{evidence: {{timestampAuthority: '{url}'}}}}"));
}

#[test]
fn an_authority_that_never_answers_stops_nothing_and_is_not_asked_again_at_once() {
    let (sandbox, silent) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    configure(&sandbox, &format!("http://{}/", silent.local_addr().unwrap()));
    silent.set_nonblocking(true).unwrap();
    let requests = || silent.incoming().map_while(Result::ok).count();
    record(&sandbox, "job");
    assert_eq!(requests(), 0);
    for expected in [1, 0] {
        let exported = run(&sandbox, "evidence export job --out job.zip").exits(0);
        assert!(exported.stderr.contains("no timestamp"));
        assert_eq!(requests(), expected);
    }
    assert_eq!(run(&sandbox, "evidence verify job.zip --json").exits(0).json()["proofOk"], true);
}

#[test]
#[ignore = "needs openssl"]
fn an_export_carries_the_earliest_token_and_openssl_accepts_it() {
    let sandbox = Sandbox::new();
    let rsa = authority(&sandbox, "rsa", "rsa:2048");
    let ecdsa = authority(&sandbox, "ecdsa", "ec -pkeyopt ec_paramgen_curve:P-256");
    record(&sandbox, "first");
    run(&sandbox, "evidence export first --out unstamped").exits(0);
    run(&sandbox, "evidence verify unstamped --tsa-cert rsa.pem").exits(1);
    configure(&sandbox, &rsa);
    run(&sandbox, "audit checkpoint --out one.txt").exits(0);
    openssl(&sandbox.path(""), "ts -verify -data one.txt -in one.txt.tsr -CAfile rsa.pem");
    configure(&sandbox, &ecdsa);
    record(&sandbox, "second");

    for (job, root, other) in [("second", "ecdsa", "rsa"), ("first", "rsa", "ecdsa")] {
        run(&sandbox, &format!("evidence export {job} --out {job}")).exits(0);
        let passed = run(&sandbox, &format!("evidence verify ./{job} --tsa-cert {root}.pem"));
        assert!(passed.exits(0).stdout.contains("; existed by 2"));
        run(&sandbox, &format!("evidence verify ./{job} --tsa-cert {other}.pem")).exits(1);
        let check =
            format!("ts -verify -data checkpoint.txt -in checkpoint.tsr -CAfile ../../{root}.pem");
        openssl(&sandbox.path(job).join("audit-proof"), &check);
    }
    assert_eq!(sandbox.read("first/audit-proof/checkpoint.txt"), sandbox.read("one.txt"));
}

#[test]
#[ignore = "needs openssl"]
fn an_ended_key_is_judged_by_the_timestamp() {
    let sandbox = Sandbox::new();
    configure(&sandbox, &authority(&sandbox, "tsa", "ec -pkeyopt ec_paramgen_curve:P-384"));
    record(&sandbox, "before");
    let backup = run(&sandbox, "evidence key rotate --json").exits(0).json()["backup"].clone();
    sandbox.write("keys.txt", run(&sandbox, "evidence key trust --end-retired").exits(0).stdout);
    run(&sandbox, "evidence export before --out before.zip").exits(0);
    run(&sandbox, "evidence verify before.zip --trust-file keys.txt --tsa-cert tsa.pem").exits(0);
    run(&sandbox, "evidence verify before.zip --trust-file keys.txt").exits(1);

    // The old key goes on being used.
    sandbox.write("home/identity/continuity-signing.json", sandbox.read(backup.as_str().unwrap()));
    record(&sandbox, "after");
    run(&sandbox, "evidence export after --out after.zip").exits(0);
    let late =
        run(&sandbox, "evidence verify after.zip --trust-file keys.txt --tsa-cert tsa.pem --json");
    assert_eq!(late.exits(1).json()["findings"][0]["defect"], "ended-key");
}

#[cfg(unix)]
#[test]
#[ignore = "needs openssl"]
fn an_authority_with_p384_and_sha512_dates_a_job_even_without_threads() {
    let sandbox = Sandbox::new();
    let url = authority(&sandbox, "tsa", "ec -pkeyopt ec_paramgen_curve:P-384 -sha512");
    sandbox.write("tsa/tsa.cnf", AUTHORITY_SETTINGS.replace("digest=sha256", "digest=sha512"));
    configure(&sandbox, &url);
    record(&sandbox, "job");
    let mut export = sandbox.command(&["evidence", "export", "job", "--out", "job.zip"]);
    assert!(export.envs([crate::threadless::NO_THREADS]).output().unwrap().status.success());
    run(&sandbox, "evidence verify job.zip --tsa-cert tsa.pem").exits(0);
}
