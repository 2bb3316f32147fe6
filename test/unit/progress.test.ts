import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import type { Emit } from '../../src/base/events.ts';
import {
  createRenderer,
  type ProgressMode,
  type ProgressStream,
  type RendererOptions,
} from '../../src/cli/progress/renderer.ts';
import { cut, formatDuration } from '../../src/cli/progress/text.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const terminal = { isTTY: true, columns: 80, rows: 24 };

class Session {
  output = '';
  readonly emit: Emit;
  readonly close: () => void;

  constructor(mode: ProgressMode, stream: Partial<ProgressStream> = {}, options: Partial<RendererOptions> = {}) {
    const write = (text: string): void => {
      this.output += text;
    };
    const renderer = createRenderer(mode, { ...stream, write }, { verbose: false, env: { NO_COLOR: '1' }, ...options });
    this.emit = (event) => renderer.onEvent({ ...event, time: Date.now() });
    this.close = renderer.close;
  }

  start(...steps: string[]): void {
    for (const step of steps) this.emit({ type: 'step-started', step, title: step });
  }

  progress(step: string, message: string): void {
    this.emit({ type: 'step-progress', step, message });
  }

  finish(step: string, durationMs = 0): void {
    this.emit({ type: 'step-finished', step, title: step, durationMs });
  }

  /** What a terminal shows, with the spinner as `*`. */
  screen(): string[] {
    const lines: string[] = [];
    for (const part of this.output.split('\r\x1b[')) {
      const [, up = '0', text = part] = /^(\d+)A.\[J(.*)$/s.exec(part) ?? [];
      lines.length -= Number(up);
      lines.push(...text.split('\n').slice(0, -1));
    }
    return lines.map((line) => line.replace(/^[⠀-⣿]/, '*'));
  }
}

describe('on a terminal', () => {
  it('keeps running steps under finished ones, then sums up', () => {
    const session = new Session('auto', terminal);
    session.start('Boot', 'Keys');
    session.progress('Boot', 'waiting for systemd');
    vi.advanceTimersByTime(1200);
    session.finish('Keys', 1200);
    session.emit({ type: 'warning', code: 'w', message: 'careful' });
    vi.advanceTimersByTime(800);
    expect(session.screen()).toEqual(['✓ Keys (1.2s)', 'warning: careful', '* Boot (2.0s) waiting for systemd']);
    session.finish('Boot', 2000);
    session.close();
    session.close();
    expect(session.screen().slice(2)).toEqual(['✓ Boot (2.0s)', 'Took 2.0s. Slowest: Boot (2.0s), Keys (1.2s)']);
  });

  it('fits the width and the height', () => {
    const session = new Session('auto', { isTTY: true, columns: 16, rows: 4 });
    session.start('A title that is too long', 'b', 'c', 'd', 'e');
    expect(session.screen()).toEqual(['* A title that…', '* b (0.0s)', '  and 3 more']);
  });

  it('leaves no row, timer or hidden cursor when closed early', () => {
    const session = new Session('auto', terminal);
    session.start('a');
    session.close();
    session.start('late');
    expect(session.screen()).toEqual([]);
    expect(vi.getTimerCount()).toBe(0);
    expect(session.output).not.toContain('?25l');
  });

  it('uses colour unless NO_COLOR is set', () => {
    const session = new Session('auto', terminal, { env: {} });
    session.finish('a');
    expect(session.output).toContain('\x1b[32m✓');
  });

  it.each([
    ['auto', {}, {}],
    ['auto', terminal, { TERM: 'dumb' }],
    ['plain', terminal, {}],
  ] as const)('is plain for %s, %j, %j', (mode, stream, env) => {
    const session = new Session(mode, stream, { env });
    session.start('a');
    session.finish('a');
    session.close();
    expect(session.output).toBe('• a\n✓ a (0.0s)\n');
  });
});

describe('plain', () => {
  it('prints changed progress every two seconds at most, the last included', () => {
    const session = new Session('plain');
    session.start('a', 'b');
    for (const message of ['1', '2', '3']) session.progress('a', message);
    session.progress('b', '1');
    vi.advanceTimersByTime(1999);
    expect(session.screen().slice(2)).toEqual(['  a: 1', '  b: 1']);
    session.progress('b', '2');
    session.finish('b');
    vi.advanceTimersByTime(5000);
    session.progress('a', '3');
    expect(session.screen().slice(4)).toEqual(['✓ b (0.0s)', '  a: 3']);
  });

  it('gives no summary after a failure', () => {
    const session = new Session('plain');
    session.finish('a');
    session.finish('b');
    session.emit({ type: 'step-failed', step: 'c', title: 'c', durationMs: 100, message: 'broke\nat length' });
    session.emit({ type: 'step-cancelled', step: 'd', title: 'd', durationMs: 100 });
    session.close();
    expect(session.screen().slice(2)).toEqual(['✗ c (0.1s) failed: broke', '- d (0.1s) cancelled']);
  });
});

describe('every mode', () => {
  const modes = ['auto', 'plain', 'json', 'none'] as const;

  it('prints only warnings for none', () => {
    const session = new Session('none');
    session.start('a');
    session.emit({ type: 'notice', message: 'hello' });
    session.emit({ type: 'warning', code: 'w', message: 'one\ntwo' });
    expect(session.output).toBe('warning: one\n  two\n');
  });

  it.each(modes)('%s shows debug events only when verbose', (mode) => {
    for (const verbose of [true, false]) {
      const session = new Session(mode, terminal, { verbose });
      session.emit({ type: 'debug', step: 'a', message: 'detail' });
      expect(session.output.includes('detail')).toBe(verbose);
    }
  });

  it('lets no control character through, and keeps JSON exact', () => {
    const unit = fc.constantFrom('a', '\n', '\r', '\x07', '\x1b', '\x1b[2J', '\x9b', '\x7f', '\u2028', '\u202e');
    fc.assert(
      fc.property(fc.constantFrom(...modes), fc.string({ unit }), (mode, message) => {
        const session = new Session(mode, terminal, { verbose: true });
        session.emit({ type: 'warning', code: 'w', message });
        if (mode === 'json') expect(JSON.parse(session.output).message).toBe(message);
        session.start(message);
        session.progress(message, message);
        session.emit({ type: 'debug', step: message, message });
        session.emit({ type: 'step-failed', step: message, title: message, durationMs: 0, message });
        expect(session.screen().join('')).not.toMatch(/[\p{Cc}\u2028\u202e]/u);
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});

it('formats durations', () => {
  expect([-5, 1249, 59_960, 125_000].map(formatDuration)).toEqual(['0.0s', '1.2s', '1m00s', '2m05s']);
});

it('cuts by cells', () => {
  expect([cut('abc', 3), cut('abcd', 3), cut('日本語', 4), cut('a', 0)]).toEqual(['abc', 'ab…', '日…', '']);
});
