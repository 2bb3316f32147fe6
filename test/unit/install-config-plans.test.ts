import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { newUser } from '../support/user.ts';

/** Files from public projects. They lie beside the checkout, if anywhere. */
const corpus = fileURLToPath(new URL('../../../shared/corpus/install-config', import.meta.url));

/** Its machine network is "24". */
const invalid = 'azure-betara-adv-azure-upi-install.yaml';

const machines = {
  'aws-chanoian-ocp-disconnected.yaml': 1,
  'aws-octoconsulting-ocp4.1.yaml': 6,
  'aws-ryanmillerc-openshift-install.yaml': 6,
  'azurestack-openshift-docs.yaml': 3,
  'gcp-installer-docs-pools.yaml': 6,
};

test.skipIf(!existsSync(corpus))(
  "each valid file of the corpus for a cloud plans offline, with the cloud's resources",
  async () => {
    const user = newUser();
    onTestFinished(() => rmSync(user.folder, { recursive: true }));
    const names = readdirSync(corpus).filter((name) => /^(aws|azure|gcp).*\.yaml$/.test(name));
    expect(names).toEqual(expect.arrayContaining(Object.keys(machines)));
    for (const name of names) {
      const { code, stdout, stderr } = await user.attempt(['plan', '-f', join(corpus, name), '-o', 'json']);
      expect(code, `${name}\n${stderr}`).toBe(name === invalid ? 3 : 0);
      if (!(name in machines)) continue;
      const { changes } = JSON.parse(stdout);
      const ofMachines = changes.filter(({ type }) => type === 'machine');
      expect(ofMachines, name).toHaveLength(machines[name]);
      expect(changes.length - ofMachines.length, name).toBeGreaterThan(3);
    }
  },
  60_000,
);

/** How many machines each plans, and what it lacks for slipway to make them. */
const onPremises = {
  'baremetal-anissmajlovic-ocp4-agent-based.yaml': [3, undefined],
  'baremetal-oosemka-trusted-advisor-ipi-install.yaml': [6, /platform\.baremetal\.osImage .*needs the image/],
  'vsphere-0pens0-nsxt-ocp4.yaml': [3, /without a place to clone to \(failureDomains, or cluster and network\)/],
};

test.skipIf(!existsSync(corpus))(
  'each file of the corpus for vSphere or bare metal plans offline, and names what it lacks',
  async () => {
    const user = newUser();
    onTestFinished(() => rmSync(user.folder, { recursive: true }));
    const names = readdirSync(corpus).filter((name) => /^(vsphere|baremetal).*\.yaml$/.test(name));
    expect(names.sort()).toEqual(Object.keys(onPremises));
    for (const [name, [count, lacks]] of Object.entries(onPremises)) {
      const { code, stdout, stderr } = await user.attempt(['plan', '-f', join(corpus, name), '-o', 'json']);
      expect(code, `${name}\n${stderr}`).toBe(0);
      expect(
        JSON.parse(stdout).changes.filter(({ type }) => type === 'machine'),
        name,
      ).toHaveLength(count);
      if (lacks) expect(stderr).toMatch(lacks);
    }
  },
  60_000,
);
