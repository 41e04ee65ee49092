use hookonce_core::{Profile, Source, SourceOptions, generate_secret};

use crate::cases::{unsigned, with_secret};

fn secret(text: &str) -> SourceOptions {
    SourceOptions { secret: Some(text.into()), ..Default::default() }
}

#[test]
fn a_wrong_option_names_the_fix_and_not_the_secret() {
    let none = SourceOptions::default;
    let types = |names: &[&str]| SourceOptions {
        types: Some(names.iter().map(|name| name.to_string()).collect()),
        ..with_secret()
    };
    for (profile, options, fix) in [
        ("alkax", none(), "is missing"),
        ("alkax", SourceOptions { secrets: Some(vec![None]), ..none() }, "is missing"),
        (
            "alkax",
            SourceOptions { secrets: Some(vec![None, Some(String::new())]), ..none() },
            "secrets[1] is empty",
        ),
        (
            "alkax",
            SourceOptions { secrets: Some(vec![Some("hunter2".into()); 17]), ..none() },
            "more than 16",
        ),
        ("alkax", secret("hunter2\n"), "whitespace"),
        ("alkax", secret("\u{feff}hunter2"), "byte-order mark"),
        ("stripe", secret("whsec_"), "only its prefix"),
        ("svix", secret("whsec_"), "only its prefix"),
        ("svix", secret("whsec_hunter2!"), "not base64"),
        ("svix", secret("whsec_=="), "holds no key"),
        ("svix", secret("whsk_hunter2"), "private key"),
        ("adyen", secret("hunter2"), "not hex"),
        ("discord", secret("abcd"), "not a public key"),
        ("sendgrid", secret("hunter2"), "not a public key"),
        ("alkax", unsigned(), "signs its deliveries"),
        ("alkax", SourceOptions { unsigned: true, ..with_secret() }, "only one of"),
        ("alkax-callback", secret("hunter2"), "for each request"),
        ("algebraix", none(), "pass a token"),
        ("algebraix", secret("hunter2"), "no use for a secret"),
        ("algebraix", SourceOptions { token: Some(String::new()), ..none() }, "token is empty"),
        ("algebraix", SourceOptions { types: Some(vec!["a".into()]), ..unsigned() }, "names no event type"),
        ("alkax", types(&[]), "ignore every event"),
        ("alkax", types(&["return.*"]), "no wildcard"),
        ("alkax", SourceOptions { tolerance: Some(f64::NAN), ..with_secret() }, "tolerance must"),
        ("alkax", SourceOptions { tolerance: Some(-1.0), ..with_secret() }, "tolerance must"),
        ("github", SourceOptions { tolerance: Some(1.0), ..with_secret() }, "no signed time"),
        ("alkax", SourceOptions { max_body: Some(0.0), ..with_secret() }, "max_body"),
        ("alkax", SourceOptions { max_body: Some(1.5), ..with_secret() }, "max_body"),
        ("alkax", SourceOptions { name: Some("a\0b".into()), ..with_secret() }, "name must"),
        ("alkax", SourceOptions { environment: Some("live\n".into()), ..with_secret() }, "environment must"),
        (
            "square",
            SourceOptions { public_url: Some("shop.example/hook".into()), ..with_secret() },
            "public_url must",
        ),
        ("meta", with_secret(), "params.verify_token"),
        (
            "alkax",
            SourceOptions { params: [("x".into(), "hunter2".into())].into(), ..with_secret() },
            "unknown param",
        ),
    ] {
        let error = Source::new(Profile::builtin(profile).unwrap(), options).unwrap_err().to_string();
        assert!(error.contains(fix) && !error.contains("hunter2"), "{profile}: {error}");
    }
}

#[test]
fn a_generated_secret_is_64_lower_case_hex_characters_and_new() {
    let secret = generate_secret();
    assert_eq!(data_encoding::HEXLOWER.decode(secret.as_bytes()).unwrap().len(), 32);
    assert_ne!(secret, generate_secret());
}
