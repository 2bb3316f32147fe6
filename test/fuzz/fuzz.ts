import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SlipwayError } from '../../src/base/errors.ts';
import { archives, logBundles } from './archives.ts';
import { configs, patches } from './configs.ts';
import { randomFor } from './mutate.ts';

export const targets = { configs, patches, archives, 'log-bundles': logBundles };

/**
 * Gives a function that makes input `number`, has it read, and says how that ended: `read`, or an error's code.
 * Any other exception is a `fault`, and so is a change outside the folder that the reader was given.
 */
export async function fuzzer(name, { seed, sandbox, samples }) {
  const [inputs, folder, outside] = ['input', 'folder', 'outside'].map((part) => join(sandbox, part));
  const kept = join(outside, 'kept');
  const target = await targets[name]({ outside, samples });
  const surroundings = () => {
    const { mode, nlink } = statSync(kept);
    return [readdirSync(sandbox), readdirSync(outside), statSync(outside).mode, mode, nlink, readFileSync(kept)].join();
  };
  mkdirSync(inputs, { recursive: true });
  mkdirSync(outside, { recursive: true });
  chmodSync(outside, 0o750);
  writeFileSync(kept, 'kept');
  return async (number) => {
    const [fileName, content] = await target.make(randomFor(seed, number));
    const file = join(inputs, fileName);
    writeFileSync(file, content);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    const before = surroundings();
    const result = await target.read(file, folder).then(
      () => ({ outcome: 'read' }),
      (error) =>
        error instanceof SlipwayError
          ? { outcome: error.problems.find(({ severity }) => severity === 'error')?.code ?? error.code }
          : { outcome: 'fault', fault: String(error?.stack ?? error) },
    );
    return surroundings() === before ? { ...result, file } : { outcome: 'fault', fault: 'It wrote outside.', file };
  };
}
