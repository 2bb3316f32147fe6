import { openSockets } from '../cloud/sockets.ts';
import { run } from '../user.ts';
import { link } from './addresses.ts';

let count = 0;

/** A network of its own whose one link is on the site's. Until it has an address it can only broadcast. */
export async function plugCard(router, { mac, address }) {
  const name = `card${++count}`;
  const inRouter = (script, ...args) => run([...router.inside, 'sh', '-ec', script, name, ...args]);
  const plug = `ip netns add "$0"
    ip link add "$0" up master "$1" type veth peer name eth0 address "$2" netns "$0"
    ip netns exec "$0" sysctl -q net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.eth0.rp_filter=0
    printf '%s\\n' 'link set lo up' 'link set eth0 up' 'route add 255.255.255.255 dev eth0' | ip -n "$0" -batch -`;
  await inRouter(plug, link.bridge, mac);
  const routerPid = router.inNetwork[router.inNetwork.indexOf('--target') + 1];
  const enter = ['nsenter', `--net=/proc/${routerPid}/root/run/netns/${name}`];
  const inNetwork = [...enter, ...router.inNetwork.slice(router.inNetwork.indexOf('--'))];
  const card = {
    /** What to put before a program of this machine to run it there. */
    inNetwork,
    sockets: openSockets({ inNetwork }, {}),
    setAddress: (own) =>
      inRouter(
        'ip -n "$0" address replace "$1/24" dev eth0; ip -n "$0" route replace default via "$2"',
        own,
        link.gateway,
      ),
    async unplug() {
      card.sockets.close();
      await inRouter('ip link delete "$0"; ip netns delete "$0"');
    },
  };
  if (address) await card.setAddress(address);
  return card;
}
