// A real OpenID provider. Its login page has no password: whoever signs in types their own claims.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import Provider, { type AccountClaims, type ClientMetadata } from "oidc-provider";

interface Setup {
  issuer: string;
  /** Interlock's public URL. */
  interlock: string;
  /** The secret of every client. */
  secret: string;
  cert: string;
  key: string;
}

const { issuer, interlock, secret, cert, key }: Setup = JSON.parse(process.env.SETUP!);
const accounts = new Map<string, AccountClaims>();
const hour = 3600;

function machine(id: string): ClientMetadata {
  return { client_id: id, client_secret: secret, grant_types: ["client_credentials"], response_types: [] };
}

const provider = new Provider(issuer, {
  clients: [
    { client_id: "interlock", client_secret: secret, redirect_uris: [`${interlock}/oidc/callback`] },
    machine("robot"),
    machine("stranger"),
  ],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  ttl: { AccessToken: hour, ClientCredentials: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
  features: {
    // Its own pages load fonts from elsewhere.
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope: "mcp", accessTokenFormat: "jwt" }) },
  },
  renderError: (ctx, out) => void (ctx.body = out),
  findAccount: (_, id) => ({ accountId: id, claims: () => accounts.get(id)! }),
  // Everyone consents.
  async loadExistingGrant({ oidc }) {
    const grant = new oidc.provider.Grant({ accountId: oidc.session!.accountId, clientId: oidc.client!.clientId });
    grant.addOIDCScope("openid email groups");
    grant.addResourceScope(`${interlock}/mcp`, "mcp");
    await grant.save();
    return grant;
  },
});
provider.on("server_error", (_, error) => console.error(error));

const serveProtocol = provider.callback();
createServer({ cert, key }, async (request, response) => {
  if (!request.url!.startsWith("/interaction/")) return serveProtocol(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(`<form method="post"><input id="claims" name="claims"></form>`);
  }
  const typed = new URLSearchParams(await text(request)).get("claims");
  if (!typed) return provider.interactionFinished(request, response, { error: "access_denied" });
  const claims: AccountClaims = JSON.parse(typed);
  accounts.set(claims.sub, claims);
  await provider.interactionFinished(request, response, { login: { accountId: claims.sub } });
}).listen(Number(new URL(issuer).port), "127.0.0.1");

// It ends with the test, however that ends.
process.stdin.on("end", () => process.exit()).resume();
