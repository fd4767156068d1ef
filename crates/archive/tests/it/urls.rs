use evidence_archive::ArchiveUrl;

#[test]
fn a_url_has_one_spelling() {
    let cases = [
        ("s3://evidence", "s3://evidence"),
        (" S3://evidence/a b/c%20/\r\n", "s3://evidence/a b/c%20"),
        ("file://localhost/srv/a b/../%65vidence é/", "file:///srv/evidence%20%C3%A9"),
        ("file:///srv/100%25%23", "file:///srv/100%25%23"),
    ];
    for (given, spelled) in cases {
        let url: ArchiveUrl = given.parse().unwrap();
        assert_eq!(url.to_string(), spelled);
        assert_eq!(spelled.parse::<ArchiveUrl>().unwrap(), url);
    }
}

#[test]
fn a_bad_url_is_refused_and_not_repeated() {
    let cases = [
        "s3://id:WORD@evidence/a",
        "s3://id:WORD/more@evidence/a",
        "s3://WORD@evidence",
        "s3://evidence/a?X-Amz-Signature=WORD",
        "s3:///WORD",
        "s3://evidence/WORD/../b",
        "s3://evidence/WORD//b",
        "https://id:WORD@example.com/a",
        "file://id:WORD@example.com/a",
        "file://WORD/relative",
        "file:///a#WORD",
        "/srv/WORD",
    ];
    for url in cases {
        let error = url.parse::<ArchiveUrl>().unwrap_err();
        assert!(!format!("{error} {error:?}").contains("WORD"), "{url}");
    }
}
