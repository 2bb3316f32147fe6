// Deployments of a template. Nothing but `dependsOn` orders its resources, so one that is missing shows.
import { withoutEnvelope } from '../schemas.ts';
import { groupOf, notSimulated, refuse, same } from './basics.ts';
import { callDirectly } from './direct.ts';
import { evaluate, invalidTemplate, member } from './expressions.ts';
import { view } from './resources.ts';

function idIn(scope, type, names) {
  const [namespace, ...types] = type.split('/');
  if (types.length !== names.length)
    invalidTemplate(`The type ${type} and the name ${names.join('/')} differ in segments`);
  return [scope, 'providers', namespace, ...types.flatMap((one, index) => [one, names[index]])].join('/');
}

function functionsFor(state, group, { template, parameters: given = {} }) {
  const { subscriptionId, tenantId } = state.settings;
  const functions = {
    parameters(name) {
      const { defaultValue } = member(template.parameters, name, 'template parameter');
      const value =
        Object.entries(given).find(([key]) => same(key, name))?.[1].value ?? evaluate(defaultValue, functions);
      return value ?? invalidTemplate(`The value for the template parameter '${name}' is not provided`);
    },
    variables: (name) => evaluate(member(template.variables, name, 'template variable'), functions),
    resourceGroup: () => group,
    subscription: () => ({ id: state.subscription, subscriptionId, tenantId }),
    resourceId(...args) {
      const where = args.splice(
        0,
        args.findIndex((arg) => arg.includes('/')),
      );
      const scope = `/subscriptions/${where.at(-2) ?? subscriptionId}/resourceGroups/${where.at(-1) ?? group.name}`;
      return idIn(scope, args[0], args.slice(1));
    },
    subscriptionResourceId: (type, ...names) => idIn(state.subscription, type, names),
    reference(id, _, full) {
      const shown = view(state, state.get(id) ?? refuse(404, 'ResourceNotFound', `${id} was not found.`));
      return full ? shown : shown.properties;
    },
  };
  for (const name of Object.keys({ ...template.parameters, ...given })) functions.parameters(name);
  return functions;
}

/** The template's resources, in waves that can each be made at once. */
function plan(state, id, properties) {
  const { template, mode } = properties;
  if (!template?.$schema || !template.contentVersion || !template.resources)
    invalidTemplate('A required property is missing');
  if (mode !== 'Incremental' || template.resources.some((one) => one.copy || one.resources || 'condition' in one)) {
    notSimulated('complete deployments, copies, conditions or nested resources');
  }
  if (JSON.stringify(template).length > 4 * 2 ** 20 || template.resources.length > 800)
    invalidTemplate('It is too large');
  const group = state.get(groupOf(id));
  const functions = functionsFor(state, group, properties);
  let left = template.resources.map((resource) => {
    const { type, name, scope, dependsOn = [] } = resource;
    const head = evaluate({ type, name, scope, dependsOn }, functions);
    const outer = head.scope?.replace(/^(?!\/)/, `${group.id}/providers/`) ?? group.id;
    return { ...head, resource, id: idIn(outer, head.type, head.name.split('/')) };
  });
  for (const one of left) {
    one.needs = one.dependsOn.map(
      (needed) =>
        left.find((other) =>
          [other.id, other.name, other.id.split('/providers/').at(-1)].some((name) => same(name, needed)),
        ) ?? invalidTemplate(`The resource '${needed}' is not defined in the template`),
    );
  }
  const waves = [];
  while (left.length > 0) {
    const ready = left.filter(({ needs }) => !needs.some((needed) => left.includes(needed)));
    if (ready.length === 0) invalidTemplate(`Circular dependency detected on resource: '${left[0].id}'`);
    waves.push(ready);
    left = left.filter((one) => !ready.includes(one));
  }
  return { waves, functions };
}

async function deploy(state, { id, properties, inner }) {
  const { waves, functions } = plan(state, id, inner.given);
  const write = async (one) => {
    const { type, name, apiVersion, ...body } = evaluate(withoutEnvelope(one.resource), functions);
    await callDirectly(state, 'PUT', `${one.id}?api-version=${apiVersion}`, body, { checkSchema: true });
  };
  for (const wave of waves) {
    const failures = (await Promise.allSettled(wave.map(write))).filter(({ reason }) => reason);
    const details = failures.map(
      ({ reason }) => reason.answer?.body.error ?? { code: 'SimulatorFailed', message: reason.stack },
    );
    if (details.length > 0)
      refuse(400, 'DeploymentFailed', 'At least one resource deployment operation failed.', { details });
  }
  properties.outputs = evaluate(inner.given.template.outputs, functions);
}

export const deploymentKinds = [
  {
    type: 'Microsoft.Resources/deployments',
    global: true,
    missing: 'DeploymentNotFound',
    admit(state, wanted) {
      plan(state, wanted.id, wanted.properties);
      wanted.inner.given = wanted.properties;
      wanted.properties = { mode: 'Incremental' };
    },
    finish: deploy,
    validate(state, id, { body }) {
      plan(state, id, body.properties);
      return { status: 200, body: { id, properties: { provisioningState: 'Succeeded' } } };
    },
  },
];
