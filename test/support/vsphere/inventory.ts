const named = (all, id) => all[id]?.name;

function describeVm({ path, isOn, isTemplate, cpus, memoryMB, disks, cards, pool, datastore }) {
  const hardware = [`${cpus} CPUs`, `${memoryMB} MB`, ...disks.map(({ gigabytes }) => `${gigabytes} GiB`).sort()];
  const place = [...cards.map(({ network }) => network), pool, datastore].filter(Boolean);
  return `${isTemplate ? 'template' : 'vm'} ${path}: ${[isOn ? 'on' : 'off', ...hardware, ...place].join(', ')}`;
}

/** A line for each VM, folder, disk file, category, tag and attached tag, without IDs or times. */
export function inventoryOf({ entities, diskFiles, categories, tags }) {
  return [
    ...entities.filter(({ type }) => type === 'VirtualMachine').map(describeVm),
    ...entities.filter(({ type }) => type === 'Folder').map(({ path }) => `folder ${path}`),
    ...entities.flatMap(({ path, tags: attached }) => attached.map((tag) => `${tag} on ${path}`)),
    ...diskFiles.map((file) => `file ${file}`),
    ...Object.values(categories).map(({ name }) => `category ${name}`),
    ...Object.values(tags).map(({ name, category_id }) => `tag ${named(categories, category_id)}/${name}`),
  ].sort();
}

/** vCenter keeps one role for a user on an object. */
export function permissionsOf(granted) {
  if (!granted) return null;
  if (granted.every((one) => typeof one === 'string')) return { '/': { privileges: granted, propagate: true } };
  const permissions = {};
  for (const { name, objects, privileges, propagate } of granted) {
    for (const { path } of objects) {
      const other = permissions[path]?.name ?? name;
      if (other !== name) throw new Error(`A user cannot have both the roles ${other} and ${name} on ${path}.`);
      permissions[path] = { name, privileges, propagate };
    }
  }
  return permissions;
}
