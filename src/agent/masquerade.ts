/** For nft: pods keep their own addresses towards one another, and take their node's towards anything else. */
export function masqueradeRules(podSubnet: string): string {
  return `table ip slipway
delete table ip slipway
table ip slipway {
  chain postrouting {
    type nat hook postrouting priority srcnat + 1
    ip saddr ${podSubnet} ip daddr != ${podSubnet} masquerade
  }
}
`;
}
