//! AWS access keys: the forms in which users keep them, and signing with them.

use std::time::SystemTime;

use anyhow::Result;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use jiff::Timestamp;
use reqwest::Request;
use serde::Deserialize;

/// As `credential_process` and `aws configure export-credentials` print them.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AccessKey {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
    pub expiration: Option<Timestamp>,
}

impl AccessKey {
    /// From variables, or from the lines of a file, which have the same names.
    pub fn from_names(get: impl Fn(&str) -> Option<String>) -> Option<Self> {
        Some(Self {
            access_key_id: get("AWS_ACCESS_KEY_ID")?,
            secret_access_key: get("AWS_SECRET_ACCESS_KEY")?,
            session_token: get("AWS_SESSION_TOKEN"),
            expiration: None,
        })
    }

    /// From a profile of a credentials file, or from `NAME=value` lines that are under no heading.
    pub fn from_lines(text: &str, profile: &str) -> Option<Self> {
        let mut is_wanted = true;
        let mut settings = Vec::new();
        for line in text.lines().map(str::trim) {
            match line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                Some((name, _)) => {
                    is_wanted = name.trim_start_matches("profile ").trim() == profile
                }
                None => settings.extend(line.split_once('=').filter(|_| is_wanted)),
            }
        }
        Self::from_names(|wanted| {
            let is_named =
                |name: &str| name.trim_start_matches("export ").trim().eq_ignore_ascii_case(wanted);
            let (_, value) = settings.iter().find(|(name, _)| is_named(name))?;
            Some(value.trim().trim_matches(['"', '\'']).to_owned())
        })
    }

    /// Signature Version 4, over the host, the path, the query and the body.
    pub fn sign(
        &self,
        request: &mut Request,
        region: &str,
        service: &str,
        now: SystemTime,
    ) -> Result<()> {
        let Self { access_key_id: id, secret_access_key: secret, session_token, .. } = self;
        let identity = aws_credential_types::Credentials::new(
            id,
            secret,
            session_token.clone(),
            None,
            "loopgauge",
        )
        .into();
        let params = SigningParams::builder().identity(&identity).region(region).name(service);
        let params = params.time(now).settings(SigningSettings::default()).build()?.into();
        let body = request.body().and_then(|body| body.as_bytes()).unwrap_or_default();
        let (method, url) = (request.method().as_str(), request.url().as_str());
        let signable =
            SignableRequest::new(method, url, [].into_iter(), SignableBody::Bytes(body))?;
        let (signed, _) = sign(signable, &params)?.into_parts();
        for header in signed.into_parts().0 {
            request.headers_mut().insert(header.name(), header.value().parse()?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Cases of AWS's published test suite for Signature Version 4.
    #[test]
    fn signatures_match_the_published_ones() {
        let token = "6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267";
        for (method, path, token, signature) in [
            ("GET", "/", None, "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"),
            (
                "POST",
                "/?Param1=value1",
                None,
                "28038455d6de14eafc1f9222cf5aa6f1a96197d7deb8263271d420d138af7f11",
            ),
            (
                "GET",
                "/",
                Some(token),
                "07ec1639c89043aa0e3e2de82b96708f198cceab042d4a97044c66dd9f74e7f8",
            ),
        ] {
            let key = AccessKey {
                access_key_id: "AKIDEXAMPLE".into(),
                secret_access_key: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(),
                session_token: token.map(String::from),
                expiration: None,
            };
            let url = format!("https://example.amazonaws.com{path}").parse().unwrap();
            let mut request = Request::new(method.parse().unwrap(), url);
            // 2015-08-30T12:36:00Z
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_440_938_160);
            key.sign(&mut request, "us-east-1", "service", time).unwrap();
            let header = request.headers()["authorization"].to_str().unwrap();
            assert!(header.ends_with(&format!("Signature={signature}")), "{header}");
        }
    }

    #[test]
    fn a_key_is_read_from_its_profile_or_from_bare_lines() {
        let file = "[default]\r\naws_access_key_id = A\r\naws_secret_access_key = a=\r\n\r\n\
                    [profile work]\r\nAWS_ACCESS_KEY_ID=B\r\naws_secret_access_key=b\r\n";
        let read = |text, profile| {
            AccessKey::from_lines(text, profile).map(|it| it.access_key_id + &it.secret_access_key)
        };
        assert_eq!(
            [read(file, "default"), read(file, "work")],
            [Some("Aa=".into()), Some("Bb".into())]
        );
        assert_eq!(read(file, "other"), None);
        let exported = "export AWS_ACCESS_KEY_ID=C\nexport AWS_SECRET_ACCESS_KEY=\"c\"\n";
        assert_eq!(read(exported, "work"), Some("Cc".into()));
    }
}
