const units: Record<string, number> = {
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

/** The bytes in a Kubernetes quantity such as `512Mi` or `1.5G`. */
export function bytesIn(quantity: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)(k|Ki|[MGT]i?)?$/.exec(quantity) ?? [];
  const factor = units[unit];
  return amount === undefined || factor === undefined ? undefined : Math.floor(Number(amount) * factor);
}
