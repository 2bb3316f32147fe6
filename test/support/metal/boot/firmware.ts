import { runInstaller } from './installer.ts';
import { loaders } from './loaders.ts';
import { systems } from './systems.ts';

/** What a host does between its power coming and going. It tries its override, and then its `bootOrder`. */
export function openFirmware(network, settings) {
  return {
    async start(host, signal) {
      if (host.neverBoots) return host.note('hangs in its self-test');
      const { override, bootOrder } = host;
      if (override?.isOnce) host.override = undefined;
      const context = { network, settings, signal, systems };
      for (const target of new Set([override?.target ?? bootOrder[0], ...bootOrder])) {
        host.note(`boot from ${target}`);
        if (target === 'setup') return;
        if (target === 'disk' && host.bootDisk) return systems.start(host, signal);
        const words = await loaders[target]?.(host, context).catch((error) => void host.note(error.message));
        signal.throwIfAborted();
        if (!words) continue;
        await runInstaller(host, words, context);
        signal.throwIfAborted();
        return host.reboot();
      }
      host.note('has nothing to boot');
    },
    end: systems.end,
  };
}
