import { isJsonObject, type Json, listAt } from '../../base/json.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { type ApproverSettings, servingSigner } from '../contract.ts';
import { coalesced, follow } from '../follow.ts';
import { labelledAnnotation, labelsDue, objectionTo } from './judge.ts';
import { keepPoolToken } from './pool-token.ts';

const requestsPath = '/apis/certificates.k8s.io/v1/certificatesigningrequests';

/** Gives nodes that join by themselves what no kubelet may take: a serving certificate, and its pool's labels. */
export async function admitNodes(client: KubeClient, settings: ApproverSettings): Promise<void> {
  let nodes: Json[] | undefined;
  let requests: Json[] = [];
  let said = new Set<string>();

  const review = coalesced('certificate requests', async () => {
    const known = nodes;
    if (!known) return;
    const objections = new Set<string>();
    for (const request of requests.filter(isOpen)) {
      const objection = objectionTo(request, known, settings);
      // Never denied: its Node may not have caught up, and a person or another approver may know better.
      if (objection) objections.add(`${nameOf(request)} stays pending: ${objection}`);
      else await approve(client, request);
    }
    for (const objection of objections) if (!said.has(objection)) console.error(objection);
    said = objections;
  });
  const label = coalesced("pools' labels", async () => {
    for (const node of nodes ?? []) await giveLabels(client, node, settings);
  });
  await Promise.all([
    settings.keepsPoolToken && keepPoolToken(client),
    follow(client, '/api/v1/nodes', (all) => {
      nodes = all;
      review();
      label();
    }),
    follow(client, requestsPath, (all) => {
      requests = all;
      review();
    }),
  ]);
}

function isOpen(request: Json): boolean {
  return (
    textAt(request, 'spec', 'signerName') === servingSigner && listAt(request, 'status', 'conditions').length === 0
  );
}

/** The request goes back with its version, so the server approves only the one that was judged. */
async function approve(client: KubeClient, request: Json): Promise<void> {
  if (!isJsonObject(request)) return;
  const message = "The names and addresses are those of the requester's Node.";
  const conditions = [{ type: 'Approved', status: 'True', reason: 'SlipwayApproved', message }];
  const path = `${requestsPath}/${encodeURIComponent(nameOf(request))}/approval`;
  if (await unlessStatus([404, 409], client.text('PUT', path, { body: { ...request, status: { conditions } } })))
    console.log(`Approved ${nameOf(request)} for ${textAt(request, 'spec', 'username')}`);
}

async function giveLabels(client: KubeClient, node: Json, settings: ApproverSettings): Promise<void> {
  const labels = labelsDue(node, settings);
  if (!labels) return;
  const resourceVersion = textAt(node, 'metadata', 'resourceVersion');
  const body = { metadata: { resourceVersion, labels, annotations: { [labelledAnnotation]: 'true' } } };
  const options = { body, contentType: 'application/merge-patch+json' };
  // After a conflict, the change that caused it brings us here again.
  await unlessStatus([404, 409], client.text('PATCH', `/api/v1/nodes/${nameOf(node)}`, options));
}
