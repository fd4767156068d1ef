use evidence_export::{Exporter, Format};
use evidence_ledger::Ledger;
use evidence_recorder::{JobEnd, JobStart, PrivateKey, Recorder, Signer};
use evidence_verify::{Source, Trust, Verifier};

use crate::site::{Site, faults};

#[test]
fn a_hosts_signer_signs_everything_and_no_key_file_is_made() {
    let (site, key) = (Site::with_jobs(&[]), PrivateKey::from_seed(&[7; 32]));
    let recorder = Recorder::builder(site.store.clone()).signer(key.clone()).open().unwrap();
    let (store, ledger) = (recorder.store(), Ledger::new(recorder.store().clone()));
    let job = recorder.start(JobStart::new("atlas")).unwrap();
    let (stored, zip) = (store.job(job.id().clone()), site.path("job.zip"));
    job.finish(JobEnd::new("succeeded")).unwrap();

    let trust: Trust = ledger.trust_file().unwrap().to_string().parse().unwrap();
    assert_eq!(Vec::from_iter(trust.public_keys()), [key.public_key()]);
    let mut verifier = Verifier { trust: Some(trust), ..Verifier::default() };

    Exporter::new(store).unwrap().export(&stored, &zip, Format::Zip).unwrap();
    let checkpoint = ledger.checkpoint(&store.key().unwrap()).unwrap().checkpoint;
    assert!(checkpoint.is_signed_by(&key.public_key()));
    assert!(verifier.verify(Source::Path(&zip)).passed());
    verifier.anchors.checkpoints.push(checkpoint);
    assert!(ledger.check_history(&verifier.anchors.checkpoints, None).unwrap().ok);

    assert_eq!(site.upload_from(store, "archive").archived.len(), 1);
    assert_eq!(faults(&site.check_with("archive", &verifier)), []);

    let refusal = ledger.rotate_key().unwrap_err().to_string();
    assert!(refusal.contains("host's signer"), "{refusal}");
    assert!(!store.key_path().exists());
}
