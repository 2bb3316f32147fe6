import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { checkout, run } from '../user.ts';

/** Debian's ipmi_sim, ipmitool and redfishtool, and a `python` that has sushy. */
export const programs = join(checkout, '.tools/bmc/bin');

export async function fetchPrograms() {
  if (!existsSync(programs)) await run([join(checkout, 'scripts/tools.sh'), 'bmc']);
}
