// What a service does with a PATCH or an action, and all that it refuses.
import { ask } from '../web.ts';
import { bootChoices, bootOf, bootTargets } from './documents.ts';
import { refuse } from './messages.ts';

function allowOnly(given, writable, document) {
  const other = Object.keys(given).find((name) => !writable.includes(name));
  if (other) refuse(400, other in document ? 'PropertyNotWritable' : 'PropertyUnknown', other);
}

export function patchSystem({ host, flavour }, document, body) {
  allowOnly(body, ['Boot'], document);
  if (Object.keys(body.Boot ?? {}).length === 0) refuse(400, 'EmptyJSON');
  allowOnly(body.Boot, Object.keys(bootChoices), document.Boot);
  for (const [name, value] of Object.entries(body.Boot)) {
    if (!bootChoices[name].includes(value)) refuse(400, 'PropertyValueNotInList', value, name);
  }
  if (flavour.isBusyWhileStarting && host.willBeOn) refuse(400, 'iLO.2.14.UnableToModifyDuringSystemPOST');
  const { BootSourceOverrideMode, ...boot } = { ...bootOf(host), ...body.Boot };
  const target = boot.BootSourceOverrideEnabled !== 'Disabled' && bootTargets[boot.BootSourceOverrideTarget];
  // Half of an override is kept, and does nothing until the other half comes.
  Object.assign(host, { bootMode: BootSourceOverrideMode, idleBoot: target ? undefined : boot });
  host.setOverride(target ? { target, isOnce: boot.BootSourceOverrideEnabled === 'Once' } : undefined);
}

function checkParameters(action, body, allowed, needed) {
  const other = Object.keys(body).find((name) => !allowed.includes(name));
  if (other) refuse(400, 'ActionParameterNotSupported', other, action);
  if (needed && !(needed in body)) refuse(400, 'ActionParameterMissing', action, needed);
}

function reset({ host, flavour }, _system, body) {
  checkParameters('Reset', body, ['ResetType'], 'ResetType');
  const type = body.ResetType;
  if (!flavour.resetTypes.includes(type)) refuse(400, 'ActionParameterValueNotInList', type, 'ResetType', 'Reset');
  const isOn = host.willBeOn ?? host.isOn;
  const startsIt = type.endsWith('On') || (type === 'PushPowerButton' && !isOn);
  const cutsShutdownShort = type === 'ForceOff' && host.isOn;
  if (flavour.refusesNoChange && startsIt === isOn && !cutsShutdownShort)
    refuse(409, 'IDRAC.2.8.PSU501', isOn ? 'on' : 'off');
  if (startsIt || type === 'ForceOff') host.setPower(startsIt);
  else if (type === 'GracefulShutdown' || type === 'PushPowerButton') host.shutDown();
  else host.restart();
}

/** A BMC looks at an image as it mounts it. On loopback, one that lies elsewhere is taken on trust. */
async function checkImage({ network, flavour }, image) {
  if (!network.isSite && !network.reaches(new URL(image).hostname)) return;
  const tryTo = (options) => ask(network, image, { ...options, signal: AbortSignal.timeout(30_000) }).catch(() => ({}));
  const head = await tryTo({ method: 'HEAD' });
  const isThere = head.status === 200 && Number(head.headers['content-length']) > 0;
  if (isThere && (!flavour.needsRanges || (await tryTo({ headers: { range: 'bytes=0-2047' } })).status === 206)) return;
  refuse(400, 'CouldNotEstablishConnection', image);
}

function load({ host, otherMedia }, slot, image) {
  if (slot.MediaTypes.includes('CD')) host.setMedia(image);
  else otherMedia.set(slot.Id, image);
}

async function insert(service, slot, body) {
  const { flavour } = service;
  checkParameters('InsertMedia', body, flavour.insertParameters, 'Image');
  const image = body.Image;
  if (!/^https?:/.test(image) || !URL.canParse(image) || flavour.imageName?.test(image) === false) {
    refuse(400, 'ActionParameterValueFormatError', image, 'Image', 'InsertMedia');
  }
  if (slot.Inserted) refuse(flavour.occupiedStatus, 'ResourceInUse');
  await checkImage(service, image);
  if (body.Inserted !== false) load(service, slot, image);
}

function eject(service, slot, body) {
  checkParameters('EjectMedia', body, []);
  if (!slot.Inserted && service.flavour.refusesNoChange) refuse(500, 'IDRAC.2.8.VRM0009');
  load(service, slot, undefined);
}

export const actions = {
  'ComputerSystem.Reset': reset,
  'VirtualMedia.InsertMedia': insert,
  'VirtualMedia.EjectMedia': eject,
};
