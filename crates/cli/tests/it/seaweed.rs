//! A SeaweedFS server of a test's own, on loopback. `WEED` names its binary.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::json;

use crate::sandbox::Sandbox;

const KEY_ID: &str = "made-up-id";
const SECRET: &str = "made-up-words";
/// Left to itself, it would derive some of these from the others.
const PORTS: [&str; 8] = [
    "s3.port",
    "s3.port.grpc",
    "master.port",
    "master.port.grpc",
    "volume.port",
    "volume.port.grpc",
    "filer.port",
    "filer.port.grpc",
];
/// By default it listens on the machine's outside address, and opens an Iceberg catalogue.
const FLAGS: &str = "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=127.0.0.1 \
    -master.telemetry=false -master.peers=none -s3.port.iceberg=0 -s3.iam=false \
    -dir=. -filer -filer.localSocket=filer.sock -s3 -s3.config=s3.json -s3.localSocket=s3.sock \
    -master.volumeSizeLimitMB=256 -volume.max=32 -volume.minFreeSpace=0";

pub(crate) struct Seaweed {
    folder: Sandbox,
    first_port: u16,
    process: Option<Child>,
}

#[track_caller]
pub(crate) fn wait_until(mut is_so: impl FnMut() -> bool) {
    let pause = |_: &_| std::thread::sleep(Duration::from_millis(50));
    assert!((0..2400).inspect(pause).any(|_| is_so()), "gave up waiting");
}

impl Seaweed {
    pub(crate) fn start() -> Self {
        let folder = Sandbox::new();
        let credentials = [json!({"accessKey": KEY_ID, "secretKey": SECRET})];
        let identity = json!({"name": "test", "credentials": credentials, "actions": ["Admin"]});
        folder.write("s3.json", json!({"identities": [identity]}).to_string());
        // Below the ports that the system hands out, so that they stay free during a restart.
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let mut blocks = std::iter::repeat_with(|| fastrand::u16(2500..3500) * 8);
        let first_port = blocks.find(|first| (*first..).take(PORTS.len()).all(is_free)).unwrap();
        let mut server = Self { folder, first_port, process: None };
        server.restart();
        server
    }

    pub(crate) fn restart(&mut self) {
        let ports =
            PORTS.iter().zip(self.first_port..).map(|(flag, port)| format!("-{flag}={port}"));
        let mut weed = Command::new(std::env::var_os("WEED").expect("WEED is not set"));
        weed.args(FLAGS.split(' ')).args(ports).env_clear().current_dir(self.folder.path(""));
        let log = File::create(self.folder.path("log")).unwrap();
        self.process = Some(weed.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        // It answers before its volumes are ready, so only a write tells.
        wait_until(|| {
            self.request("PUT", "ready", &[]);
            self.request("PUT", "ready/ready", &["--data", "ready"]).is_some()
        });
    }

    /// Stops it without warning.
    pub(crate) fn kill(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        process.kill().and_then(|()| process.wait()).unwrap();
        // No flag moves these out of /tmp.
        for (flag, port) in PORTS.iter().zip(self.first_port..) {
            if let Some(part) = flag.strip_suffix(".port.grpc") {
                let _ = std::fs::remove_file(format!("/tmp/seaweedfs-{part}-grpc-{port}.sock"));
            }
        }
    }

    fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.first_port)
    }

    pub(crate) fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ACCESS_KEY_ID", KEY_ID.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET.into()),
            ("AWS_ENDPOINT_URL", self.endpoint()),
        ]
    }

    /// Asks through curl, an S3 client that shares no code with ours. Gives the reply to a success.
    pub(crate) fn request(&self, method: &str, path: &str, more: &[&str]) -> Option<String> {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--fail", "--noproxy", "*", "--max-time", "30"]);
        curl.args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &format!("{KEY_ID}:{SECRET}")]);
        curl.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--request", method]);
        curl.args(["--header", "content-type: application/octet-stream"]);
        let output = curl.args(more).arg(format!("{}/{path}", self.endpoint())).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}", self.folder.read("log"));
        }
    }
}
