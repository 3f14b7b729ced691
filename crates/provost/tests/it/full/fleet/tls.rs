//! Temporal behind TLS with client certificates. Its development server has none, so a proxy does.

use std::path::Path;

use super::Team;
use crate::stage::{goal, obey, owner, statuses};
use crate::user::{Running, until};

const CERTIFICATES: &str = r#"
new() {
    name=$1; shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj "/CN=$name" \
        -keyout "$name.key" -out "$name.pem" "$@"
}
new ca
for name in server client; do
    new $name -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
        -addext subjectAltName=DNS:$name.test
done
"#;

const PROXY: &str = r#"
import asyncio, ssl, sys
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
tls.load_cert_chain("server.pem", "server.key")
tls.verify_mode = ssl.CERT_REQUIRED
tls.set_alpn_protocols(["h2"])
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def carry(reader, writer):
    answers, requests = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(copy(reader, requests), copy(answers, writer))
async def main():
    server = await asyncio.start_server(carry, "127.0.0.1", 0, ssl=tls)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())
"#;

#[test]
fn temporal_is_reached_with_a_client_certificate_and_its_own_is_checked() {
    let mut team = Team::of(owner(&[]).with_model(obey));
    let script = team.user.file("tls/certificates.sh", CERTIFICATES);
    let dir = Path::new(&script).parent().unwrap();
    Running::of(team.user.program("sh").current_dir(dir).args(["-e", &script])).wait().exits(0);
    let behind = team.temporal.port().to_string();
    let proxy =
        Running::of(team.user.program("python3").current_dir(dir).args(["-c", PROXY, &behind]));
    until("the proxy listens", || proxy.stdout().ends_with('\n'));

    let (user, file) = (&mut team.user, |name| dir.join(name).display().to_string());
    user.set("TEMPORAL_ADDRESS", format!("127.0.0.1:{}", proxy.stdout().trim()));
    user.set("TEMPORAL_TLS_SERVER_CA_CERT_PATH", file("ca.pem"));
    user.set("TEMPORAL_TLS_SERVER_NAME", "server.test");
    user.provost(&["worker"]).exits(4).says("cannot use Temporal");
    user.set("TEMPORAL_TLS_CLIENT_CERT_PATH", file("client.pem"));
    user.set("TEMPORAL_TLS_CLIENT_KEY_PATH", file("absent.key"));
    user.provost(&["worker"]).exits(2).says("TEMPORAL_TLS");
    user.set("TEMPORAL_TLS_CLIENT_KEY_PATH", file("client.key"));
    user.set("TEMPORAL_TLS_SERVER_NAME", "other.test");
    user.provost(&["worker"]).exits(4).says("certificate");
    user.set("TEMPORAL_TLS_SERVER_NAME", "server.test");

    let _worker = team.worker("one", &[]);
    assert_eq!(statuses(&team.user.json(&["run", "--fleet", &goal("touch a")], 0)), "completed");
}
