import { unescape as unescapeUrl } from 'node:querystring';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { parseIfJson } from '../../base/json.ts';
import { type Answer, chunksOf, Hiccup, shown, type Web } from './web.ts';

/** A server or its mirror, and the variable that names another. */
export interface Mirror {
  url: URL;
  variable?: string;
}

const mostRedirects = 10;
const mostSmallBytes = 4 << 20;
const tokenAnswer = z.object({ token: z.string().optional(), access_token: z.string().optional() });

/** Requests under one URL. A password or a token goes only to the origin that it is for. */
export class Site {
  private readonly authorizations = new Map<string, string>();
  private readonly basic: string | undefined;

  constructor(
    readonly web: Web,
    private readonly mirror: Mirror,
  ) {
    const { username, password, origin } = mirror.url;
    const login = Buffer.from(`${unescapeUrl(username)}:${unescapeUrl(password)}`).toString('base64');
    this.basic = username || password ? `Basic ${login}` : undefined;
    if (this.basic) this.authorizations.set(origin, this.basic);
  }

  urlOf(path: string): URL {
    return new URL(`${shown(this.mirror.url).replace(/\/+$/, '')}/${path}`);
  }

  /** A small file, or `undefined` if the server has none. */
  read(path: string, headers: Record<string, string> = {}): Promise<Buffer | undefined> {
    return this.web.persist(
      async () => {
        const answer = await this.open(path, headers);
        if (answer.statusCode !== 404) return this.small(path, answer);
        await answer.body.dump();
        return undefined;
      },
      (reason) => this.failure(path, reason),
    );
  }

  /** Follows redirects and answers a registry's challenge. Gives only a success, 404 or 416. */
  async open(path: string, headers: Record<string, string>): Promise<Answer> {
    let url = this.urlOf(path);
    const challenged = new Set<string>();
    for (let step = 0; step <= mostRedirects; step++) {
      const authorization = this.authorizations.get(url.origin);
      const answer = await this.web.get(url, { ...headers, ...(authorization && { authorization }) });
      const { statusCode, headers: said } = answer;
      if ([200, 206, 404, 416].includes(statusCode)) return answer;
      await answer.body.dump();
      const challenge = String(said['www-authenticate']);
      if ([301, 302, 303, 307, 308].includes(statusCode)) url = this.onward(path, url, String(said.location ?? ''));
      else if (statusCode === 401 && /^Bearer /i.test(challenge) && !challenged.has(url.origin)) {
        challenged.add(url.origin);
        this.authorizations.set(url.origin, `Bearer ${await this.token(path, url, challenge)}`);
      } else throw this.refusal(path, url, statusCode);
    }
    throw this.failure(path, 'it redirects in a circle');
  }

  failure(path: string, reason: string, code = 'download-failed'): SlipwayError {
    const { variable } = this.mirror;
    const ways = variable ? `${variable} names a mirror, and HTTPS_PROXY a proxy` : 'HTTPS_PROXY names a proxy';
    return new SlipwayError(code, `Could not download ${shown(this.urlOf(path))}: ${reason}.`, {
      kind: 'infrastructure',
      hint: `Try again; what has arrived is kept. ${ways}.`,
    });
  }

  private async token(path: string, challenger: URL, challenge: string): Promise<string> {
    const field = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
    const realm = this.onward(path, challenger, field('realm'));
    for (const name of ['service', 'scope'].filter(field)) realm.searchParams.set(name, field(name));
    // The mirror may say who checks its passwords; a server that it redirects to may not.
    const authorization = challenger.origin === this.mirror.url.origin ? this.basic : undefined;
    const answer = await this.web.get(realm, authorization ? { authorization } : {});
    if (answer.statusCode !== 200) {
      await answer.body.dump();
      throw this.refusal(path, realm, answer.statusCode);
    }
    const { data } = tokenAnswer.safeParse(parseIfJson(String(await this.small(path, answer))));
    const token = data?.token || data?.access_token;
    if (!token) throw this.failure(path, `${shown(realm)} gave no token`);
    return token;
  }

  private onward(path: string, from: URL, location: string): URL {
    const url = location ? URL.parse(location, from.href) : null;
    if (url && [from.protocol, 'https:'].includes(url.protocol)) return url;
    throw this.failure(path, `${from.origin} leads to ${url ? `${shown(url)}, which is not encrypted` : 'no URL'}`);
  }

  private refusal(path: string, url: URL, status: number): Error {
    const reason = `${url.origin} answered ${status}${[401, 403].includes(status) ? ' (access denied)' : ''}`;
    return status >= 500 || [408, 429].includes(status) ? new Hiccup(reason) : this.failure(path, reason);
  }

  private async small(path: string, answer: Answer): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of chunksOf(answer)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > mostSmallBytes) throw this.failure(path, 'it is far too large');
    }
    return Buffer.concat(chunks);
  }
}
