import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface, type Interface } from 'node:readline';
import { Writable } from 'node:stream';
import { SlipwayError } from '../base/errors.ts';
import { listIfPresent } from '../base/files.ts';
import type { Question } from '../operations/install-config/questions.ts';
import { printable } from './output.ts';

/** Asks on the terminal, writing to standard error. */
export class Wizard {
  private terminal: { editor: Interface; lines: AsyncIterator<string> } | undefined;
  private isEchoing = true;

  async ask(question: Question, complaint: string | undefined): Promise<string> {
    if (complaint) say(`  ${complaint}`);
    const choices = question.file === 'public-key' ? await publicKeys() : question.choices;
    if (choices) return this.choose(question, choices);
    const isSecret = question.file === 'secret';
    const notes = [...(isSecret ? ['not shown'] : []), ...(question.optional ? ['Enter for none'] : [])].join('; ');
    const prompt = `${question.prompt}${notes && ` (${notes})`}: `;
    for (;;) {
      const answer = isSecret
        ? await this.secret(prompt, question.path === 'pullSecret')
        : (await this.line(prompt)).trim();
      if (answer || question.optional) return answer;
    }
  }

  close(): void {
    this.terminal?.editor.close();
  }

  private async choose({ prompt, optional }: Question, choices: readonly string[]): Promise<string> {
    if (choices.length === 0) {
      say(`${prompt}: there is none in ~/.ssh, so nobody can log in to the machines until you add sshKey.`);
      return '';
    }
    const listed = optional ? [...choices, 'none'] : choices;
    say([`${prompt}:`, ...listed.map((choice, index) => `  ${index + 1}) ${choice}`)].join('\n'));
    for (;;) {
      const answer = (await this.line(`Choose 1 to ${listed.length} [1]: `)).trim() || '1';
      const index = /^\d+$/.test(answer) ? Number(answer) - 1 : listed.indexOf(answer);
      if (listed[index] !== undefined) return choices[index] ?? '';
    }
  }

  /** Pasted JSON may take several lines. An empty one ends it too. */
  private async secret(prompt: string, isJson: boolean): Promise<string> {
    this.open();
    process.stderr.write(prompt);
    this.isEchoing = false;
    let text = '';
    for (let line = await this.line(''); line; line = await this.line('')) {
      text += line;
      if (!isJson || text.split('{').length <= text.split('}').length) break;
    }
    this.isEchoing = true;
    say('');
    return text;
  }

  private async line(prompt: string): Promise<string> {
    const { editor, lines } = this.open();
    editor.setPrompt(prompt);
    editor.prompt();
    const next = await lines.next();
    if (!next.done) return next.value;
    say('');
    throw new SlipwayError('interrupted', 'Stopped. Nothing was written.', { kind: 'interrupted' });
  }

  private open(): { editor: Interface; lines: AsyncIterator<string> } {
    if (this.terminal) return this.terminal;
    const output = new Writable({
      write: (chunk: Buffer, _encoding, done): void => {
        if (this.isEchoing) process.stderr.write(chunk);
        done();
      },
    });
    Object.assign(output, { columns: process.stderr.columns });
    // With a history, the up arrow would show a secret.
    const editor = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
    editor.on('SIGINT', () => editor.close());
    this.terminal = { editor, lines: editor[Symbol.asyncIterator]() };
    return this.terminal;
  }
}

function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

async function publicKeys(): Promise<string[]> {
  const folder = join(homedir(), '.ssh');
  const names = (await listIfPresent(folder)).filter((name) => name.endsWith('.pub') && !name.endsWith('-cert.pub'));
  return names.sort().map((name) => join(folder, name));
}
