import { access, constants, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { writeAtomically } from '../../base/files.ts';
import type { WorkloadReport, WorkloadResult } from './api.ts';

const reportFormat = 1;

/** So that a bad `--report-dir` is found before the change, not after it. */
export async function requireReportFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (cause) {
    throw new SlipwayError('write-failed', `Reports cannot be written to ${folder}: ${messageOf(cause)}`, {
      kind: 'usage',
      cause,
    });
  }
}

/** Gives the report with its files' paths. */
export async function writeReport(report: WorkloadReport, cluster: string, folder: string): Promise<WorkloadReport> {
  const stem = join(folder, `checks-${cluster}-${report.startedAt.replace(/[-:]|\.\d+/g, '')}`);
  const written = { ...report, files: [`${stem}.json`, `${stem}.xml`] };
  const json = JSON.stringify({ format: reportFormat, cluster, ...written }, null, 2);
  await writeAtomically(`${stem}.json`, `${json}\n`, 0o644);
  await writeAtomically(`${stem}.xml`, junitOf(report, cluster), 0o644);
  return written;
}

export function junitOf({ checks, scope, startedAt }: WorkloadReport, cluster: string): string {
  const count = (...outcomes: string[]): number => checks.filter(({ outcome }) => outcomes.includes(outcome)).length;
  const suite = attributes({
    name: `slipway checks of ${cluster}`,
    tests: checks.length,
    failures: count('failed'),
    errors: 0,
    skipped: count('skipped', 'unfinished'),
    time: Math.max(0, ...checks.map(({ durationMs }) => durationMs)) / 1000,
    timestamp: startedAt.slice(0, 19),
  });
  const testCase = ({ name, outcome, message, durationMs }: WorkloadResult): string[] => {
    const details = {
      passed: `<system-out>${escaped(message)}</system-out>`,
      failed: `<failure ${attributes({ message, type: 'check-failed' })}>${escaped(message)}</failure>`,
      skipped: `<skipped ${attributes({ message })}/>`,
      unfinished: `<skipped ${attributes({ message: `The change stopped first. ${message}` })}/>`,
    };
    const own = attributes({ name, classname: `slipway.${scope}`, time: durationMs / 1000 });
    return [`    <testcase ${own}>`, `      ${details[outcome]}`, '    </testcase>'];
  };
  const body = [`  <testsuite ${suite}>`, ...checks.flatMap(testCase), '  </testsuite>'];
  return ['<?xml version="1.0" encoding="UTF-8"?>', '<testsuites>', ...body, '</testsuites>', ''].join('\n');
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}="${escaped(String(value))}"`)
    .join(' ');
}

/** XML has no way at all to write most control characters. */
function escaped(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
