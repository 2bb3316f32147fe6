import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chooseDisk } from '../../src/providers/baremetal/netboot/disks.ts';
import { parseStart } from '../../src/providers/baremetal/netboot/reports.ts';

const gibibyte = 2 ** 30;
const reportOf = (disks) =>
  [{ address: '192.0.2.11' }, ...disks]
    .map((fields) => Object.entries(fields).map(([key, value]) => `${key}=${value}\n`))
    .map((lines) => lines.join(''))
    .join('\n');
const seen = (...disks) => parseStart(reportOf(disks)).disks;
const choose = (disks, hints = {}) => chooseDisk(seen(...disks), hints, 3 * gibibyte);

const ssd = {
  ...{ name: 'sda', bytes: 480e9, hctl: '0:0:0:0', vendor: 'ATA', model: 'SAMSUNG MZ7LH480', serial: 'S45PNA0M' },
  ...{ wwn: '0x5002538e', wwnWithExtension: '0x5002538e', links: '/dev/disk/by-path/pci-0000:00:17.0-ata-1' },
};
const array = {
  ...{ name: 'sdb', bytes: 8e12, rotational: 1, hctl: '1:2:0:0', vendor: 'DELL', model: 'PERC H730P', serial: '6d09' },
  ...{ otherSerial: '00a7', wwn: '0x6d094660', wwnWithExtension: '0x6d09466023aa', wwnVendorExtension: '0x23aa' },
};
const stick = { name: 'sdc', bytes: 16e9, removable: 1, serial: 'STICK' };

describe('the root disk', () => {
  it.each([
    [{ deviceName: '/dev/sdb' }, 'sdb'],
    [{ deviceName: ssd.links }, 'sda'],
    [{ hctl: '1:2:0:0' }, 'sdb'],
    [{ model: 'mz7' }, 'sda'],
    [{ vendor: 'Dell' }, 'sdb'],
    [{ serialNumber: 'S45PNA0M' }, 'sda'],
    [{ serialNumber: '00a7' }, 'sdb'],
    [{ minSizeGigabytes: 448 }, 'sdb'],
    [{ wwn: '0x5002538E' }, 'sda'],
    [{ wwnWithExtension: '0x6d09466023aa' }, 'sdb'],
    [{ wwnVendorExtension: '0x23aa' }, 'sdb'],
    [{ rotational: true }, 'sdb'],
    [{ rotational: false, minSizeGigabytes: 447 }, 'sda'],
    [{ serialNumber: 'STICK' }, 'sdc'],
  ])('is chosen by %j', (hints, name) => {
    expect(choose([ssd, array, stick], hints).disk?.name).toBe(name);
  });

  it("needs no hints where all else is a small stick, unwritable or the installer's own medium", () => {
    const others = [
      { ...stick, bytes: 2e9 },
      { ...array, readonly: 1 },
      { name: 'sdd', bytes: 1e10, labels: 'SLIPWAY' },
    ];
    expect(choose([...others, { name: 'sr0', bytes: 1e10 }, ssd]).disk?.name).toBe('sda');
  });

  it('is no stick just because a hint happens to fit it', () => {
    expect(choose([ssd, stick], { minSizeGigabytes: 0 }).disk?.name).toBe('sda');
    expect(choose([ssd, stick], { rotational: false }).disk?.name).toBe('sda');
    expect(choose([array, stick], { rotational: false })).not.toHaveProperty('disk');
  });

  it('may be reached by two paths', () => {
    const paths = [array, { ...array, name: 'sdd', hctl: '2:2:0:0' }].map((one) => ({ ...one, labels: 'cidata' }));
    expect(choose([ssd, ...paths], { wwn: array.wwn }).disk?.name).toBe('sdb');
  });

  it.each([
    [[], {}, 'no disk that can be written'],
    [[ssd, array], {}, /no root device hints, and it has \/dev\/sda \(480 GB, SAMSUNG .* and \/dev\/sdb \(8000 GB/],
    [[ssd, stick], {}, 'no root device hints'],
    [[ssd, stick], { deviceName: '/dev/sdc' }, 'no disk meets'],
    [[ssd, array], { serialNumber: 'S45' }, 'no disk meets its root device hints (serialNumber "S45")'],
    [[ssd, array], { vendor: 'DELL', rotational: false }, 'no disk meets'],
    [[ssd, array], { minSizeGigabytes: 100 }, '2 disks meet'],
    [[ssd, { ...ssd, name: 'sdb', serial: 'OTHER' }], { wwn: ssd.wwn }, '2 disks meet'],
    [[{ ...ssd, bytes: 3 * gibibyte }], {}, 'too small for an image of 3.22 GB'],
    [[{ ...ssd, sector: 4096 }], {}, 'sectors of 4096 bytes'],
    [[ssd, { ...array, labels: 'root CIDATA' }], { hctl: ssd.hctl }, /sdb .* holds another boot document/],
  ])('is left unchosen in doubt %#', (disks, hints, reason) => {
    expect(choose(disks, hints).reason).toMatch(reason);
  });

  it('is the only one that meets every hint, in whatever order the disks are found', () => {
    const facts = {
      serial: fc.constantFrom('A', 'AB', 'B'),
      hctl: fc.constantFrom('0:0:0:0', '0:0:1:0'),
      rotational: fc.constantFrom(0, 1),
      bytes: fc.constantFrom(10 * gibibyte - 512, 10 * gibibyte, 500 * gibibyte),
      readonly: fc.constantFrom(0, 0, 0, 1),
    };
    const anyHints = fc.record(
      { serialNumber: facts.serial, hctl: facts.hctl, rotational: fc.boolean(), minSizeGigabytes: fc.constant(10) },
      { requiredKeys: [] },
    );
    const property = fc.property(fc.array(fc.record(facts), { maxLength: 5 }), anyHints, (unnamed, hints) => {
      const disks = unnamed.map((disk, index) => ({ ...disk, name: `nvme${index}n1` }));
      const fit = disks
        .filter(({ readonly, bytes }) => !readonly && bytes >= (hints.minSizeGigabytes ?? 0) * gibibyte)
        .filter(({ serial, hctl }) => serial === (hints.serialNumber ?? serial) && hctl === (hints.hctl ?? hctl))
        .filter(({ rotational }) => hints.rotational !== !rotational);
      const expected = fit.length === 1 ? fit[0].name : undefined;
      for (const order of [disks, disks.toReversed()]) expect(choose(order, hints).disk?.name).toBe(expected);
    });
    fc.assert(property, { seed: 10, numRuns: 500 });
  });
});

describe("an installer's report", () => {
  it('carries nothing that a terminal would act on', () => {
    expect(seen({ ...ssd, model: '\x1b[2J=\x9b' })[0].model).toBe('?[2J=?');
  });

  it.each([[{ name: '../sda' }], [{ name: 'sda;id' }], [{ bytes: '-1' }], [{ bytes: '' }]])(
    'is refused with %j',
    (bad) => {
      expect(parseStart(reportOf([{ ...ssd, ...bad }]))).toBeUndefined();
    },
  );
});
