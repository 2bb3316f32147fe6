/** Storage classes with this provisioner get folders on nodes. */
export const provisioner = 'slipway/local';

export const volumesFolder = '/var/lib/slipway/volumes';
