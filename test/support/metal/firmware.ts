/** What a host does between its power coming and going. */
export function openFirmware() {
  return {
    async start(host) {
      if (host.neverBoots) return host.note('hangs in its self-test');
      const target = host.override?.target ?? 'disk';
      if (host.override?.isOnce) host.override = undefined;
      host.note(`boot from ${target}`);
    },
    async end() {},
  };
}
