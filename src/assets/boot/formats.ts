import type { JsonObject } from '../../base/json.ts';
import { toYaml } from '../../base/yaml.ts';

/** What a machine is to have at its first boot, in the terms that Ignition and cloud-init share. */
export interface MachineSetup {
  /** Lines for whoever opens the document. */
  remarks: string[];
  files: { path: string; content: string; mode: number }[];
  /** Enabled, and started at the first boot. */
  units: { name: string; content: string }[];
  /** Each may use sudo. */
  users: { name: string; sshKeys: string[] }[];
}

export interface DocumentFormat {
  extension: string;
  render(setup: MachineSetup): string;
}

function comment(lines: string[]): string {
  return lines.map((line) => `# ${line}\n`).join('');
}

export const ignition: DocumentFormat = {
  extension: 'ign',
  render({ remarks, files, units, users }): string {
    const config = {
      ignition: { version: '3.2.0' },
      // JSON has no comments, but a unit's text can be read as it stands.
      systemd: {
        units: units.map(({ name, content }) => ({ name, enabled: true, contents: comment(remarks) + content })),
      },
      passwd: { users: users.map(({ name, sshKeys }) => ({ name, sshAuthorizedKeys: sshKeys })) },
      storage: {
        files: files.map(({ path, content, mode }) => ({
          path,
          mode,
          overwrite: true,
          contents: { source: `data:;base64,${Buffer.from(content).toString('base64')}` },
        })),
      },
    };
    return `${JSON.stringify(config, null, 2)}\n`;
  },
};

export function cloudConfig({ files, units, users }: Omit<MachineSetup, 'remarks'>): JsonObject {
  const unitFiles = units.map(({ name, content }) => ({ path: `/etc/systemd/system/${name}`, content, mode: 0o644 }));
  const accounts = users.map(({ name, sshKeys }) => ({
    name,
    shell: '/bin/bash',
    sudo: 'ALL=(ALL) NOPASSWD:ALL',
    ssh_authorized_keys: sshKeys,
  }));
  return {
    ...(accounts.length > 0 && { users: ['default', ...accounts] }),
    runcmd: [
      ['systemctl', 'daemon-reload'],
      ...units.map(({ name }) => ['systemctl', 'enable', '--now', '--no-block', name]),
    ],
    write_files: [...unitFiles, ...files].map(({ path, content, mode }) => ({
      path,
      permissions: `0${mode.toString(8)}`,
      content,
    })),
  };
}

export const cloudInit: DocumentFormat = {
  extension: 'cloud-init.yaml',
  render: (setup) => `#cloud-config\n${comment(setup.remarks)}${toYaml(cloudConfig(setup))}`,
};
