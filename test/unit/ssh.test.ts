import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { findProgram } from '../../src/base/programs.ts';
import { clientConfig, destinationArguments } from '../../src/providers/ssh/client-config.ts';
import { remoteCommand } from '../../src/providers/ssh/remote-command.ts';

const folder = mkdtempSync(join(tmpdir(), 'slipway tést-'));
afterAll(() => rmSync(folder, { recursive: true }));

describe('a command arrives word for word', () => {
  const awkward = fc.constantFrom(...'\'"\\!$`%*?~#&;|<>(){}[] \t\n\r-=0c', '\\0101', '\\c', '%s', '!!', '$(id)', 'é');
  const character = fc.oneof(awkward, awkward, fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }));
  const word = fc.string({ unit: character }).map((text) => text.replaceAll('\0', ''));

  test.for(['sh', 'bash', 'zsh', 'ksh93', 'mksh', 'tcsh', 'fish'])('through %s', async (shell, { skip }) => {
    if (!(await findProgram(shell, process.env))) skip();
    const through = (words) => {
      const line = remoteCommand(['printf', '%s\\0', 'first', ...words], { sudo: false, caller: 'test' });
      // As sshd runs it.
      const output = execFileSync(shell, ['-c', line], { env: { ...process.env, HOME: folder }, encoding: 'utf8' });
      return output.split('\0').slice(1, -1);
    };
    fc.assert(
      fc.property(fc.array(word, { maxLength: 40, size: 'max' }), (words) => {
        expect(through(words)).toEqual(words);
      }),
      { seed: 4, numRuns: 15, examples: [[['', '\n', "it's\n\n", 'x'.repeat(30_000)]]] },
    );
  });
});

describe.skipIf(spawnSync('ssh', ['-V']).error)("ssh's own reading of its config", () => {
  const configFile = join(folder, 'my "own" [config]');
  writeFileSync(
    configFile,
    `Host db
  HostName 192.0.2.7
  User admin
  Port 2200
  ProxyJump gate
  ConnectTimeout 60
Host *
  StrictHostKeyChecking no
  BatchMode no
  ControlPersist 1h
  RemoteCommand tmux
  LocalForward 8080 localhost:80
`,
    { mode: 0o600 },
  );

  function settingsFor(target, settings = {}) {
    const ours = join(folder, 'ours');
    writeFileSync(ours, clientConfig({ configFile, ...settings }));
    const lines = execFileSync('ssh', ['-G', '-T', '-F', ours, ...destinationArguments(target, settings)]).toString();
    return Object.fromEntries(lines.split('\n').map((line) => line.split(/ (.*)/, 2)));
  }

  test("the user's config finds the host, but cannot weaken the check of its key", () => {
    const settings = settingsFor('db');
    expect(settings).toMatchObject({ hostname: '192.0.2.7', user: 'admin', port: '2200', proxyjump: 'gate' });
    expect(settings).toMatchObject({ stricthostkeychecking: 'true', batchmode: 'yes', controlpersist: 'no' });
    expect(settings).not.toHaveProperty('remotecommand');
    expect(settings).not.toHaveProperty('localforward');
    expect([settings.connecttimeout, settingsFor('other').connecttimeout]).toEqual(['60', '15']);
  });

  test("a host's entry wins over the provider's settings, and those over the user's config", () => {
    const given = { user: 'ops', jump: 'a@192.0.2.1:22,b', knownHostsFile: join(folder, '100% known') };
    expect(settingsFor('db', given)).toMatchObject({ user: 'ops', proxyjump: given.jump });
    expect(settingsFor('db', given).userknownhostsfile).toBe(given.knownHostsFile);
    expect(settingsFor('me@corp@[2001:db8::7]:23', given)).toMatchObject({
      user: 'me@corp',
      hostname: '2001:db8::7',
      port: '23',
    });
  });
});
