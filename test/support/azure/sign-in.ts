// Entra ID and ADFS, as far as a service principal needs them, and ARM's check of their tokens.
import { constants, createHash, randomBytes, verify, X509Certificate } from 'node:crypto';
import { ArmError, same } from './arm/basics.ts';

const encode = (object) => Buffer.from(JSON.stringify(object)).toString('base64url');
const decode = (text) => JSON.parse(Buffer.from(text, 'base64url').toString());
const bare = (audience) => audience.replace(/\/+$/, '');
const graph = 'https://graph.windows.net/';

export function openSignIn(settings) {
  const isAdfs = settings.identity === 'adfs';
  const tokens = new Map();
  const certificates = [];
  const refusal = (status, error, entra, adfs, text) => ({
    status,
    body: { error, error_description: `${isAdfs ? `MSIS${adfs}` : `AADSTS${entra}`}: ${text}` },
  });
  const isArm = (audience) => settings.audiences.some((known) => bare(known) === bare(audience));

  function isSigned(assertion, endpoint) {
    const [head, claims, signature] = assertion.split('.');
    const { alg, x5t, 'x5t#S256': x5t256 } = decode(head);
    const { aud, exp, sub } = decode(claims);
    const thumbprint = Buffer.from(x5t256 ?? x5t ?? '', 'base64url');
    const hashOf = ({ raw }) => createHash(x5t256 ? 'sha256' : 'sha1').update(raw);
    const key = certificates.find((certificate) => hashOf(certificate).digest().equals(thumbprint))?.publicKey;
    if (!key || bare(aud) !== bare(endpoint) || sub !== settings.clientId || exp < Date.now() / 1000) return false;
    const padding = alg === 'PS256' ? constants.RSA_PKCS1_PSS_PADDING : constants.RSA_PKCS1_PADDING;
    return verify('sha256', Buffer.from(`${head}.${claims}`), { key, padding }, Buffer.from(signature, 'base64url'));
  }

  function grant(form, endpoint) {
    if (form.grant_type !== 'client_credentials') {
      return refusal(400, 'unsupported_grant_type', 70003, 9611, 'The grant type is not supported.');
    }
    if (form.client_id !== settings.clientId) {
      return refusal(400, 'unauthorized_client', 700016, 9607, `Application '${form.client_id}' was not found.`);
    }
    if (form.client_assertion && !isSigned(form.client_assertion, endpoint)) {
      return refusal(401, 'invalid_client', 700027, 9622, 'The client assertion failed validation.');
    }
    if (!form.client_assertion && form.client_secret !== settings.clientSecret) {
      return refusal(401, 'invalid_client', 7000215, 9622, 'Invalid client secret provided.');
    }
    const scoped = /^(\S+)\/\.default/.exec(form.scope)?.[1];
    const aud = (isAdfs ? (form.resource ?? scoped) : endpoint.includes('/v2.0/') ? scoped : form.resource) ?? '';
    if (!isArm(aud) && bare(aud) !== bare(graph)) {
      return refusal(400, 'invalid_resource', 500011, 9602, `The resource principal named ${aud} was not found.`);
    }
    const exp = Math.floor(Date.now() / 1000) + settings.tokenSeconds;
    const claims = { aud, exp, tid: settings.tenantId, appid: settings.clientId, oid: settings.principalId };
    const token = `${encode({ typ: 'JWT', alg: 'RS256' })}.${encode(claims)}.${randomBytes(32).toString('base64url')}`;
    tokens.set(token, claims);
    return { status: 200, body: { token_type: 'Bearer', expires_in: settings.tokenSeconds, access_token: token } };
  }

  return {
    tokens,
    trustCertificate: (pem) => void certificates.push(new X509Certificate(pem)),
    expireTokens() {
      for (const claims of tokens.values()) claims.exp = 0;
    },

    /** The answer to a request for a document or a token, or nothing if it is for neither. */
    answer({ method, url, body }, origins) {
      if (url.pathname === '/metadata/endpoints' && url.origin === origins.management) {
        if (!url.searchParams.has('api-version'))
          throw new ArmError(400, 'MissingApiVersionParameter', 'No api-version.');
        const loginEndpoint = `${origins.login}/${isAdfs ? 'adfs' : ''}`;
        const endpoints = { galleryEndpoint: `${origins.portal}:30015/`, portalEndpoint: `${origins.portal}/` };
        const authentication = { loginEndpoint, audiences: settings.audiences };
        return { status: 200, body: { ...endpoints, graphEndpoint: graph, authentication } };
      }
      const [, tenant, rest] = /^\/([^/]+)\/((?:v2\.0\/)?\.well-known\/.*|oauth2\/.*)$/.exec(url.pathname) ?? [];
      if (!tenant || url.origin !== origins.login) return undefined;
      if (isAdfs && (tenant !== 'adfs' || rest.includes('v2.0'))) return { status: 404 };
      if (!isAdfs && !same(tenant, settings.tenantId)) {
        return refusal(400, 'invalid_request', 90002, 0, `Tenant '${tenant}' not found.`);
      }
      const base = `${url.origin}/${tenant}`;
      if (method === 'POST' && /^oauth2\/(v2\.0\/)?token\/?$/.test(rest)) return grant(body, `${base}/${rest}`);
      if (!rest.endsWith('/openid-configuration')) return { status: 404 };
      const version = rest.startsWith('v2.0') ? '/v2.0' : '';
      const [token_endpoint, authorization_endpoint] = ['token', 'authorize'].map(
        (to) => `${base}/oauth2${version}/${to}`,
      );
      const issuer = base + version;
      return {
        status: 200,
        body: { issuer, token_endpoint, authorization_endpoint, jwks_uri: `${base}/discovery/keys` },
      };
    },

    /** Throws ARM's 401, which tells the tenant. */
    check({ authorization = '' }, origins) {
      const authority = `${origins.login}/${isAdfs ? 'adfs/' : ''}${settings.tenantId}`;
      const refuse = (code, text) => {
        const challenge = `Bearer authorization_uri="${authority}", error="invalid_token", error_description="${text}"`;
        throw new ArmError(401, code, text, { headers: { 'www-authenticate': challenge } });
      };
      const claims = tokens.get(authorization.replace(/^Bearer /, ''));
      if (!authorization)
        refuse('AuthenticationFailed', "Authentication failed. The 'Authorization' header is missing.");
      if (!claims) refuse('InvalidAuthenticationToken', 'The access token is invalid.');
      if (claims.exp < Date.now() / 1000) refuse('ExpiredAuthenticationToken', 'The access token has expired.');
      if (!isArm(claims.aud)) refuse('InvalidAuthenticationTokenAudience', `The token is for '${claims.aud}'.`);
    },
  };
}
