"""Tokens that we did not make: from the JWT library jose, and from a real OpenID provider on loopback."""

import json
import urllib.parse

from support import machine
from support.monitor import fetch

AUDIENCE = "https://github.com/dotnet/dotnet-monitor"
ISSUER = f"{AUDIENCE}/generatekey+MonitorApiKey"


def _node(sandbox, script, *args, start=False):
    folder = machine.installed("oidc-provider").parents[1]  # where both packages are found by name
    launch = sandbox.start if start else sandbox.run
    return launch("node", "--input-type=module", "-e", script, *map(json.dumps, args), cwd=folder)


def sign(sandbox, wanted):
    """For each algorithm in `wanted`, a new public JWK, and a token for each of its named sets of claims."""
    script = """
        import * as jose from "jose";
        const result = {};
        for (const [alg, sets] of Object.entries(JSON.parse(process.argv[1]))) {
            const { publicKey, privateKey } = await jose.generateKeyPair(alg);
            result[alg] = { jwk: await jose.exportJWK(publicKey) };
            for (const [name, claims] of Object.entries(sets))
                result[alg][name] = await new jose.CompactSign(Buffer.from(JSON.stringify(claims)))
                    .setProtectedHeader({ alg, typ: "JWT" }).sign(privateKey);
        }
        console.log(JSON.stringify(result));
    """
    return _node(sandbox, script, wanted).json


def verify(sandbox, token, jwk):
    """The claims, if jose finds the token to be one of dotnet-monitor's."""
    script = """
        import * as jose from "jose";
        const [token, jwk, options] = process.argv.slice(1).map(JSON.parse);
        console.log(JSON.stringify((await jose.jwtVerify(token, await jose.importJWK(jwk, "ES384"), options)).payload));
    """
    return _node(sandbox, script, token, jwk, {"audience": AUDIENCE, "issuer": ISSUER, "typ": "JWT"}).json


class Authority:
    """Laid out as Azure AD is: each tenant at INSTANCE/TENANT/v2.0, and all of them with the same key."""

    def __init__(self, sandbox, certificate, key):
        script = """
            import fs from "fs";
            import https from "https";
            import * as jose from "jose";
            import Provider from "oidc-provider";
            const [cert, key] = process.argv.slice(1).map((path) => fs.readFileSync(JSON.parse(path)));
            const { privateKey } = await jose.generateKeyPair("RS256");
            const keys = [{ ...(await jose.exportJWK(privateKey)), kid: "first", use: "sig" }];
            const tenants = {};
            const create = (issuer) => new Provider(issuer, {
                jwks: { keys },
                clients: [{ client_id: "caller", client_secret: "secret", grant_types: ["client_credentials"],
                            token_endpoint_auth_method: "client_secret_post", redirect_uris: [], response_types: [] }],
                features: {
                    devInteractions: { enabled: false },
                    clientCredentials: { enabled: true },
                    resourceIndicators: {
                        getResourceServerInfo: (_, audience) => ({ scope: "", audience, accessTokenFormat: "jwt" }),
                    },
                },
                ttl: { ClientCredentials: 3600 },
                formats: { customizers: { jwt: (context, _, jwt) => {
                    Object.assign(jwt.payload, JSON.parse(context.get("claims")));
                } } },
            }).callback();
            const server = https.createServer({ cert, key }, (request, response) => {
                const prefix = request.url.split("/", 3).join("/");
                tenants[prefix] ??= create(`https://127.0.0.1:${server.address().port}${prefix}`);
                console.log("asked", request.url);
                request.originalUrl = request.url;
                request.url = request.url.slice(prefix.length);
                tenants[prefix](request, response);
            }).listen(0, "127.0.0.1", () => console.log(`https://127.0.0.1:${server.address().port}`));
        """
        self.process = _node(sandbox, script, str(certificate), str(key), start=True)
        self.process.wait_for("https://127.0.0.1:")
        self.instance = next(line for line in self.process.stdout.split("\n") if line.startswith("https://"))

    def token(self, tenant, resource, **claims):
        form = {"grant_type": "client_credentials", "client_id": "caller", "client_secret": "secret"}
        headers = {"Content-Type": "application/x-www-form-urlencoded", "claims": json.dumps(claims)}
        body = urllib.parse.urlencode(form | {"resource": resource})
        return fetch(f"{self.instance}/{tenant}/v2.0/token", "POST", body, headers).json["access_token"]
