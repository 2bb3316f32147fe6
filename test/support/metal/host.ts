import { setTimeout as sleep } from 'node:timers/promises';

const hex = (number, digits) => number.toString(16).padStart(digits, '0');

function diskOf({ gigabytes = 480, ...given }, hostNumber, index) {
  return {
    name: `sd${'abcdefgh'[index]}`,
    bytes: gigabytes * 1e9,
    serial: `S${hostNumber}D${index}K7Q`,
    wwn: `0x5000c500${hex(hostNumber, 4)}${hex(index, 4)}`,
    hctl: `0:0:${index}:0`,
    vendor: 'ATA',
    model: 'Simulated Disk',
    rotational: false,
    content: 'nothing',
    ...given,
  };
}

/**
 * A server, whatever its BMC. `firmware(host, signal)` runs whenever it starts, until the signal says that its power
 * is gone. `onWrite` hears of each order that it is given through its BMC.
 */
export function newHost({ disks = [{}], ...given }, number, { settings, firmware, onWrite }) {
  let powered = new AbortController();
  let switching = new AbortController();
  let running = Promise.resolve();

  const host = {
    number,
    mac: `52:54:00:5a:00:${hex(number, 2)}`,
    /** Of a port with no cable, which BMCs list first. */
    spareMac: `52:54:00:5a:01:${hex(number, 2)}`,
    bootMode: 'UEFI',
    isOn: false,
    bootOrder: ['disk'],
    neverBoots: false,
    runsSystem: Boolean(given.isOn),
    ...given,
    disks: disks.map((disk, index) => diskOf(disk, number, index)),
    /** While its power changes: whether it will be on. */
    willBeOn: undefined,
    override: undefined,
    media: undefined,
    installs: 0,
    history: [],
    note: (event) => host.history.push(event),

    setPower: (isOn) => ordered(`power ${isOn ? 'on' : 'off'}`, () => switchTo(isOn)),
    restart: () => ordered('restart', () => switchTo(true, true)),
    /** Firmware and installers ignore the button, unless `hearsButton` spares a test the minute's wait. */
    shutDown() {
      if (host.hearsButton && !host.runsSystem) host.setPower(false);
      else ordered('shut down', () => host.runsSystem && endCleanly());
    },
    setOverride(override) {
      const event = override ? `boot ${override.isOnce ? 'once' : 'always'} from ${override.target}` : 'boot as usual';
      ordered(event, () => Object.assign(host, { override }));
    },
    setMedia: (media) => ordered(media ? `insert ${media}` : 'eject', () => Object.assign(host, { media })),

    /** By hand: starts it, from the one-time boot menu if there is a `target`. */
    pressPower(target) {
      host.note('power button');
      if (target) host.override = { target, isOnce: true };
      become(true, true);
    },
    cutPower() {
      host.note('power cut');
      become(false);
    },
    /** Its own system or installer does so. */
    reboot() {
      host.note('reboots');
      become(true, true);
    },
    /** Settles once the firmware has nothing more to do. */
    async settled() {
      for (let seen; seen !== running || host.willBeOn !== undefined; await sleep(10)) {
        seen = running;
        await seen;
      }
    },
    stop() {
      become(false);
      return running;
    },
  };

  function ordered(event, change) {
    host.note(event);
    change();
    onWrite(`${host.name}: ${event}`);
  }

  function endCleanly() {
    if (!host.machine?.isOn) return switchTo(false);
    host.willBeOn = false;
    const { signal } = powered;
    const end = () => signal.aborted || become(false);
    host.machine.powerOff().then(end, end);
  }

  function switchTo(isOn, anew) {
    if (!settings.powerMs || (isOn === host.isOn && !anew)) return become(isOn, anew);
    switching.abort();
    switching = new AbortController();
    host.willBeOn = isOn;
    sleep(settings.powerMs, undefined, switching).then(
      () => become(isOn, anew),
      () => {},
    );
  }

  function become(isOn, anew) {
    switching.abort();
    host.willBeOn = undefined;
    if (isOn === host.isOn && !anew) return;
    powered.abort();
    powered = new AbortController();
    Object.assign(host, { isOn, runsSystem: false });
    const { signal } = powered;
    running = running
      .then(async () => {
        await firmware.end(host);
        if (isOn && !signal.aborted) await firmware.start(host, signal);
      })
      .catch((error) => signal.aborted || host.note(`fails: ${error.message}`));
  }

  return host;
}
