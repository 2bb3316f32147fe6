import * as z from 'zod';

/** Whatever a host says may reach a terminal. */
const text = z
  .string()
  .default('')
  .transform((said) => said.replace(/[^ -~]/g, '?').slice(0, 2000));
const words = text.transform((said) => said.split(' ').filter(Boolean));
const flag = text.transform((said) => said === '1');
const count = z
  .string()
  .regex(/^\d{1,18}$/)
  .transform(Number);

const diskSchema = z.object({
  name: z.string().regex(/^[a-z][a-z0-9]{0,31}$/),
  bytes: count,
  sector: count.default(512),
  rotational: flag,
  removable: flag,
  readonly: flag,
  hctl: text,
  vendor: text,
  model: text,
  serial: text,
  /** A SCSI disk has one on its label and one in its identifier. */
  otherSerial: text,
  wwn: text,
  wwnWithExtension: text,
  wwnVendorExtension: text,
  links: words,
  /** Of the file systems on it. */
  labels: words,
});

export type Disk = z.infer<typeof diskSchema>;

const startSchema = z.object({ address: z.ipv4(), disks: z.array(diskSchema) });
const reportSchema = z.object({ stage: z.enum(['seeding', 'installed', 'failed']), reason: text });

export type Start = z.infer<typeof startSchema>;
export type Report = z.infer<typeof reportSchema>;

export function parseStart(body: string): Start | undefined {
  const [first, ...disks] = paragraphsOf(body);
  return startSchema.safeParse({ address: first?.address, disks }).data;
}

export function parseReport(body: string): Report | undefined {
  return reportSchema.safeParse(paragraphsOf(body)[0]).data;
}

/** Lines of `key=value`, which a shell can write and read with no quoting. */
function paragraphsOf(body: string): Record<string, string>[] {
  const pairOf = (line: string): [string, string][] => {
    const at = line.indexOf('=');
    return at > 0 ? [[line.slice(0, at), line.slice(at + 1).trim()]] : [];
  };
  const paragraphs = body.split('\n\n').filter((paragraph) => paragraph.trim());
  return paragraphs.map((paragraph) => Object.fromEntries(paragraph.split('\n').flatMap(pairOf)));
}
