// What an administrator, or the CSI driver, does behind the user's back. Objects are named by their inventory paths.
export function openByHand(vcsim) {
  const find = async (path) => (await vcsim.order('state')).entities.find((one) => one.path === path);

  async function tagging(method, path, content) {
    const headers = { 'x-by-hand': 'yes', 'content-type': 'application/json' };
    const request = { method, path: `/rest/com/vmware/cis/tagging/${path}`, headers, body: JSON.stringify(content) };
    const { status, body } = await vcsim.send(request);
    if (status !== 200) throw new Error(`${method} ${path}: ${body}`);
    return body && JSON.parse(body).value;
  }

  async function ensureTag(fullName) {
    const [category, name] = fullName.split('/');
    const { categories, tags } = await vcsim.order('state');
    const make = (kind, spec) => tagging('POST', kind, { create_spec: { description: '', ...spec } });
    const parent =
      Object.values(categories).find((one) => one.name === category)?.id ??
      (await make('category', { name: category, cardinality: 'SINGLE', associable_types: [] }));
    const found = Object.values(tags).find((one) => one.name === name && one.category_id === parent);
    return found?.id ?? make('tag', { name, category_id: parent });
  }

  const associate = (action) => async (path, tag) => {
    const { type, id } = await find(path);
    await tagging('POST', `tag-association/id:${await ensureTag(tag)}?~action=${action}`, { object_id: { type, id } });
  };

  return {
    find,
    addFolder: (path) => vcsim.order('addFolder', { path }),
    /** Options: `isOn`, `isTemplate`, and the changes of `reconfigure`. */
    addVm: (path, options) => vcsim.order('addVm', { path, ...options }),
    /** Changes: `name`, `cpus`, `memoryMB`, `extraConfig`. */
    reconfigure: (path, changes) => vcsim.order('reconfigure', { path, ...changes }),
    power: (path, isOn) => vcsim.order('power', { path, isOn }),
    destroy: (path) => vcsim.order('destroy', { path }),
    move: (path, folder) => vcsim.order('move', { path, name: folder }),
    /** Its file is `fcd/NAME.vmdk` on the VM's datastore. */
    attachVolume: (path, name) => vcsim.order('attachVolume', { path, name }),
    setFreeSpace: (path, bytes) => vcsim.order('setFreeSpace', { path, bytes }),
    /** A tag is `CATEGORY/NAME`, and is made if need be. */
    tag: associate('attach'),
    untag: associate('detach'),
    deleteTag: async (tag) => tagging('DELETE', `tag/id:${await ensureTag(tag)}`),
  };
}
