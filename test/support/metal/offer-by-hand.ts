// Runs slipway's boot server with no provider above it, and prints a line of JSON for each thing that it learns.
// Usage: offer-by-hand.ts JSON, which holds the options of `openNetboot` and its `offers`.
import { settingsFrom } from '../../../src/base/settings.ts';
import { openNetboot } from '../../../src/providers/baremetal/netboot/netboot.ts';

const { offers, ...options } = JSON.parse(process.argv[2]);
const task = { signal: new AbortController().signal, emit() {}, progress() {}, debug: console.error };
const say = (name, facts) => console.log(JSON.stringify({ name, ...facts }));

const netboot = await openNetboot({ ...options, settings: settingsFrom() }, task);
await Promise.all(
  offers.map(async (host) => {
    const offer = await netboot.offer(host);
    say(host.name, { isoUrl: offer.isoUrl });
    say(host.name, await offer.installed(task).catch(({ message }) => ({ failure: message })));
  }),
);
// Left open, so that a host can find that it is offered nothing.
