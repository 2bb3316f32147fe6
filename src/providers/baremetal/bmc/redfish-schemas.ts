// The parts of Redfish's resources that slipway reads. BMCs give null, or nonsense, for what they do not know.
import * as z from 'zod';
import { plainly } from './bmc.ts';

const maybe = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);

const text = maybe(z.string());
const texts = maybe(z.array(z.string()));
const link = z.object({ '@odata.id': z.string() }).transform((one) => one['@odata.id']);
const links = maybe(z.array(link));
const action = maybe(z.object({ target: z.string(), 'ResetType@Redfish.AllowableValues': texts }));

export const rootSchema = z.object({ Systems: link });

export const collectionSchema = z.object({ Members: links, 'Members@odata.nextLink': text });

export const bootSchema = z.object({
  Boot: maybe(
    z.object({
      BootSourceOverrideEnabled: text,
      BootSourceOverrideTarget: text,
      BootSourceOverrideMode: text,
      'BootSourceOverrideTarget@Redfish.AllowableValues': texts,
    }),
  ),
});

export const systemSchema = bootSchema.extend({
  PowerState: z.string().nullable(),
  Manufacturer: text,
  Actions: maybe(z.object({ '#ComputerSystem.Reset': action })),
  Links: maybe(z.object({ ManagedBy: links, Managers: links })),
  EthernetInterfaces: maybe(link),
  Storage: maybe(link),
  SimpleStorage: maybe(link),
  VirtualMedia: maybe(link),
  '@Redfish.Settings': maybe(z.object({ SettingsObject: link })),
});

export type System = z.output<typeof systemSchema>;

export const managerSchema = z.object({ VirtualMedia: maybe(link) });

export const attributesSchema = z.object({ Attributes: maybe(z.object({ 'ServerBoot.1.FirstBootDevice': text })) });

export const slotSchema = z.object({
  MediaTypes: texts,
  Image: text,
  Inserted: maybe(z.boolean()),
  Actions: maybe(z.object({ '#VirtualMedia.InsertMedia': action, '#VirtualMedia.EjectMedia': action })),
});

export type Slot = z.output<typeof slotSchema>;

export const portSchema = z.object({
  Id: text,
  InterfaceEnabled: maybe(z.boolean()),
  MACAddress: text,
  PermanentMACAddress: text,
  Links: maybe(z.object({ HostInterface: maybe(link) })),
});

export const driveSchema = z.object({
  Name: text,
  Model: text,
  SerialNumber: text,
  MediaType: text,
  CapacityBytes: maybe(z.number()),
  Status: maybe(z.object({ State: text })),
});

export const storageSchema = z.object({ Drives: links, Devices: maybe(z.array(driveSchema)) });

export const taskSchema = z.object({ '@odata.id': text, TaskMonitor: text, TaskState: text, TaskStatus: text });

const message = z.object({ MessageId: text, Message: text, MessageArgs: texts, RelatedProperties: texts });
const messages = maybe(z.union([z.array(message), message.transform((one) => [one])]));
const errorSchema = z.object({
  error: maybe(z.object({ message: text, '@Message.ExtendedInfo': messages })),
  Messages: messages,
});

/** What an error's or a task's body says. An iLO's messages have only an ID and arguments. */
export function complaintIn(body: unknown): { text: string; ids: string } {
  const { error, Messages } = errorSchema.safeParse(body).data ?? {};
  const all = error?.['@Message.ExtendedInfo'] ?? Messages ?? [];
  const said = all.map(({ Message, MessageId, MessageArgs = [] }) => Message ?? [MessageId, ...MessageArgs].join(' '));
  const ids = all.flatMap(({ MessageId = '', RelatedProperties = [] }) => [MessageId, ...RelatedProperties]);
  return { text: plainly(said.join(' ')) || plainly(error?.message ?? ''), ids: `${ids.join(' ')} ` };
}
