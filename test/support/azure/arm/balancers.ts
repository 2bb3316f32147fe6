import { duplicateIn, notSimulated, refuse } from './basics.ts';
import { admitSku, assignAddresses } from './interfaces.ts';
import { configurationsOf, pointingAt } from './networks.ts';

function admit(state, wanted, old) {
  const { id, properties } = wanted;
  const { frontendIPConfigurations: fronts, loadBalancingRules: rules, inboundNatRules, outboundRules } = properties;
  const fault = (code, what) => refuse(400, code, `Load balancer ${id} ${what}.`);
  admitSku(state, wanted, old);
  const isBasic = wanted.sku.name === 'Basic';
  if (new Set(fronts.map((front) => Boolean(front.properties.subnet))).size > 1) {
    fault('LoadBalancerCannotHaveBothPublicAndPrivateFrontends', 'has both public and private frontends');
  }
  for (const { properties: front } of fronts) {
    if (!front.subnet === !front.publicIPAddress)
      fault('InvalidFrontend', 'needs a subnet or a public IP in each frontend');
    if (front.publicIPAddress && state.get(front.publicIPAddress.id).sku.name !== wanted.sku.name) {
      fault('PublicIPAndLBSkuDoNotMatch', 'has a public IP of another sku');
    }
  }
  for (const { properties: probe } of properties.probes) {
    if (isBasic && probe.protocol === 'Https')
      fault('ProbeProtocolHttpsNotSupported', 'is Basic, and has an HTTPS probe');
    if ((probe.protocol === 'Tcp') === Boolean(probe.requestPath)) {
      fault('InvalidProbeRequestPath', 'needs a path in an HTTP probe, and none in a TCP probe');
    }
    if (probe.intervalInSeconds < 5) fault('ProbeIntervalIsOutOfRange', 'probes more often than every 5 seconds');
  }
  const inbound = [...rules, ...inboundNatRules].map((rule) => rule.properties);
  if (inbound.some((rule) => !rule.frontendIPConfiguration))
    fault('FrontendIPConfigurationIsRequired', 'has a rule without one');
  if (properties.inboundNatPools.length > 0 || inbound.some((rule) => rule.frontendPortRangeStart))
    notSimulated('NAT pools');
  const frontOf = (rule) => rule.frontendIPConfiguration.id.toLowerCase();
  if (duplicateIn(inbound.map((rule) => `${frontOf(rule)} ${rule.protocol} ${rule.frontendPort}`))) {
    fault('RulesUseSameFrontendPort', 'has two rules with the same frontend, protocol and port');
  }
  if (isBasic && outboundRules.length > 0)
    fault('OutboundRulesNotSupportedForBasicSku', 'is Basic, and has outbound rules');
  const outward = outboundRules.flatMap((rule) =>
    rule.properties.frontendIPConfigurations.map((one) => one.id.toLowerCase()),
  );
  if (rules.some(({ properties: rule }) => outward.includes(frontOf(rule)) && !rule.disableOutboundSnat)) {
    const code = 'LoadBalancingRuleMustDisableSNATSinceSameFrontendIPConfigurationIsReferencedByOutboundRule';
    fault(code, 'has a rule that must set disableOutboundSnat');
  }
  assignAddresses(state, id, fronts);
}

export const balancerKinds = [
  {
    type: 'Microsoft.Network/loadBalancers',
    children: [
      ...['frontendIPConfigurations', 'backendAddressPools', 'probes', 'loadBalancingRules'],
      ...['inboundNatRules', 'inboundNatPools', 'outboundRules'],
    ],
    writable: ['inboundNatRules', 'backendAddressPools'],
    inUse: {
      self: [400, 'LoadBalancerInUse'],
      backendAddressPools: [400, 'LoadBalancerBackendAddressPoolInUse'],
      inboundNatRules: [400, 'InboundNatRuleInUseCannotBeRemoved'],
    },
    admit,
    shown: ['backendIPConfigurations', 'backendIPConfiguration'],
    show(state, { properties: { backendAddressPools, inboundNatRules } }) {
      const configurations = configurationsOf(state);
      for (const { id, properties } of backendAddressPools) {
        properties.backendIPConfigurations = pointingAt(id, configurations, 'loadBalancerBackendAddressPools');
      }
      for (const { id, properties } of inboundNatRules) {
        [properties.backendIPConfiguration] = pointingAt(id, configurations, 'loadBalancerInboundNatRules') ?? [];
      }
    },
  },
];
