//! Mail through an SMTP server. The recipient is addresses, separated by commas.

use lettre::Message;
use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Mailboxes};
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use url::Host;

use super::{Letter, Section, Sender, Sending};
use crate::Failure;
use crate::fields::Fields;

pub const SECTION: Section = Section::new("email", &["subject", "body"], read);

/// Here TLS begins at once. On other ports it begins when the server offers it.
const TLS_PORT: u16 = 465;
const MECHANISMS: [Mechanism; 2] = [Mechanism::Plain, Mechanism::Login];

struct Email {
    host: Host,
    port: u16,
    from: Mailbox,
    credentials: Option<Credentials>,
    is_html: bool,
    is_insecure: bool,
}

fn read(fields: &mut Fields) -> Result<Box<dyn Sender>, String> {
    let host = fields.required("host")?;
    let host = host.trim().parse().map(Host::Ipv6).or_else(|_| Host::parse(host.trim()));
    let (username, password) = (fields.text("username")?, fields.text("password")?);
    Ok(Box::new(Email {
        host: host.map_err(|_| "host is not a name or an address; write it without scheme and port")?,
        port: fields.number("port")?.ok_or("port is missing; add it")?,
        from: fields.required("from")?.trim().parse().map_err(|_| "from is not an email address; correct it")?,
        credentials: (!username.is_empty() && !password.is_empty()).then(|| Credentials::new(username, password)),
        is_html: fields.flag("html")?,
        is_insecure: fields.flag("insecure_skip_verify")?,
    }))
}

fn mailboxes(recipient: &str) -> Result<Mailboxes, String> {
    let parsed = recipient.trim().parse().ok().filter(|all: &Mailboxes| all.iter().next().is_some());
    parsed.ok_or("the recipient is not an email address; write a@example.com, b@example.com".into())
}

/// Only the codes from 500 say that another attempt would be in vain.
fn failure(error: lettre::transport::smtp::Error) -> Failure {
    let is_final = error.is_permanent() || error.is_client();
    Failure::permanent("the mail was not accepted").transient_if(!is_final).quoting(error)
}

impl Email {
    fn message(&self, letter: Letter) -> Result<Message, Failure> {
        let head = mailboxes(&letter.to.recipient)?.into_iter().fold(Message::builder(), |head, to| head.to(to));
        head.from(self.from.clone())
            .subject(letter.field("subject").trim().replace(char::is_control, " "))
            .message_id(None)
            .header(if self.is_html { ContentType::TEXT_HTML } else { ContentType::TEXT_PLAIN })
            .body(letter.field_or("body", &letter.notification.message).to_owned())
            .map_err(|error| Failure::permanent("cannot compose the mail").quoting(error))
    }

    async fn tls(&self) -> Result<TlsParameters, Failure> {
        let name = self.host.to_string().trim_matches(['[', ']']).to_owned();
        let settings = TlsParameters::builder(name).dangerous_accept_invalid_certs(self.is_insecure);
        // It reads the system's certificates from disk.
        let built = tokio::task::spawn_blocking(|| settings.build()).await;
        built.map_err(|error| Failure::transient("cannot set up TLS").quoting(error))?.map_err(failure)
    }
}

impl Sender for Email {
    fn send<'a>(&'a self, letter: Letter<'a>) -> Sending<'a> {
        Box::pin(async move {
            let (message, name) = (self.message(letter)?, ClientId::Domain("localhost".into()));
            let addresses = letter.outbound.addresses(&self.host, self.port).await?;
            let at_once = if self.port == TLS_PORT { Some(self.tls().await?) } else { None };
            let connecting = AsyncSmtpConnection::connect_tokio1(&addresses[..], None, &name, at_once, None);
            let mut connection = connecting.await.map_err(failure)?;
            if connection.can_starttls() {
                connection.starttls(self.tls().await?, &name).await.map_err(failure)?;
            }
            let asks_for_them = connection.server_info().get_auth_mechanism(&MECHANISMS).is_some();
            if let Some(credentials) = self.credentials.as_ref().filter(|_| asks_for_them) {
                if !connection.is_encrypted() && !addresses.iter().all(|address| address.ip().is_loopback()) {
                    return Err(Failure::permanent("the server offers no TLS, so the password stays here; enable TLS"));
                }
                connection.auth(&MECHANISMS, credentials).await.map_err(failure)?;
            }
            connection.send(message.envelope(), &message.formatted()).await.map_err(failure)?;
            // It has been accepted, so a slow goodbye must not pass for a failure.
            tokio::spawn(tokio::time::timeout(super::TIMEOUT, async move { connection.quit().await }));
            Ok(())
        })
    }

    fn check_recipient(&self, recipient: &str) -> Result<(), String> {
        mailboxes(recipient).map(drop)
    }
}
