import { isReady, nameOf } from '../../kube/objects.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { type Facts, factsFile, type MachineFacts } from '../facts.ts';

const logins = new Map(
  Object.entries({
    'ssh-key-rejected': {
      cause: 'The host accepts none of your SSH keys.',
      fix: "Check the user, and load a key that is in the host's authorized_keys with ssh-add, or name it in provider.ssh.identityFile or with --key.",
    },
    'ssh-host-key': {
      cause: "The host's SSH key is not known here, or has changed.",
      fix: "Compare its fingerprint with the one on the host's console, then put it in your known hosts.",
    },
    'ssh-no-sudo': {
      cause: 'The user that logs in cannot become root.',
      fix: 'Log in as root, or let the user run sudo with no password.',
    },
    'ssh-noisy-login': {
      cause: 'The login shell prints text of its own.',
      fix: 'Make its start-up files print only when there is a terminal.',
    },
  }),
);

/** The cause behind a problem's code, if that is one of logging in. */
export function loginCauses({ code }: { code: string }): Cause[] {
  const login = logins.get(code);
  return login ? [{ code, ...login, evidence: [] }] : [];
}

type Unreached = MachineFacts & { unreached: { code: string; message: string } };

/** Nobody need ever log in to a machine that booted by itself, so the API may speak for it. */
function unreachedIn(evidence: Evidence): Unreached[] {
  const nodes = evidence.facts.cluster.origin === 'self-booting' ? evidence.objects('nodes') : undefined;
  const isFine = ({ name, role }: MachineFacts): boolean =>
    nodes?.some((node) => isReady(node) && (role === 'bootstrap' || nameOf(node) === name)) === true;
  return evidence.facts.machines.filter((each): each is Unreached => each.unreached !== undefined && !isFine(each));
}

function placed(evidence: Evidence, { name, unreached }: Unreached): Pick<Cause, 'machine' | 'evidence'> {
  return { machine: name, evidence: [evidence.lineInJson(factsFile, name, unreached.message)] };
}

function loginsIn(evidence: Evidence): Cause[] {
  return unreachedIn(evidence).flatMap((machine) =>
    loginCauses(machine.unreached).map((cause) => ({ ...cause, ...placed(evidence, machine) })),
  );
}

export function refusedLogins(evidence: Evidence): Cause[] {
  return evidence.facts.cluster.origin === 'self-booting' ? [] : loginsIn(evidence);
}

/** There a refused login causes no fault, but it hides the one that there is. */
export function unseenMachines(evidence: Evidence): Cause[] {
  return evidence.facts.cluster.origin === 'self-booting' ? loginsIn(evidence) : [];
}

/** For a local cluster. One that was never finished is carried on with. */
export function startCommand({ name, state }: Facts['cluster']): string {
  return `"slipway ${state === 'created' ? 'start' : 'create cluster'} --name ${name}"`;
}

function ifLost({ facts: { cluster, machines } }: Evidence, { name, role }: MachineFacts): string {
  const controlPlanes = machines.filter((each) => each.role === 'control-plane');
  const hasQuorum = controlPlanes.filter(({ unreached }) => !unreached).length > controlPlanes.length / 2;
  if (cluster.origin === 'self-booting' || role === 'balancer') return '';
  if (role === 'control-plane' && !hasQuorum)
    return ` If most control planes are lost for good, "slipway snapshot restore --name ${cluster.name}" brings the cluster back.`;
  return ` If it is lost for good, run "slipway replace node ${name} --name ${cluster.name}".`;
}

export function machinesDown(evidence: Evidence): Cause[] {
  const { failure, cluster } = evidence.facts;
  const isLocal = cluster.origin === 'local';
  // They may never have been started, and the error says why.
  if (isLocal && failure?.kind === 'infrastructure') return [];
  const down = unreachedIn(evidence).filter(({ unreached }) => !logins.has(unreached.code));
  return down.map((machine) => {
    const shown = { code: 'machine-down', ...placed(evidence, machine) };
    const look = `Look at its power, its load and its network.${cluster.state === 'created' ? ifLost(evidence, machine) : ''}`;
    if (machine.unreached.code === 'no-answer')
      return { ...shown, cause: 'The machine hangs, or is too busy to answer.', fix: look };
    if (!isLocal) return { ...shown, cause: 'The machine is down, or cannot be reached.', fix: look };
    const fix = `${startCommand(cluster)} starts what has stopped.`;
    const stopped = { ...shown, fix, hopelessAfterMs: 10_000 };
    return machine.role === 'balancer'
      ? { ...stopped, code: 'balancer-down', cause: "The machine of the API's balancer is not running." }
      : { ...stopped, cause: 'The machine is not running.' };
  });
}
