/** A cluster's status, but for the faults of the cloud's add-ons, whose images no simulated machine can pull. */
export async function statusIn(user, dir) {
  const { stdout, stderr } = await user.attempt(['status', '--dir', dir, '-o', 'json']);
  if (!stdout) throw new Error(stderr);
  const status = JSON.parse(stdout);
  return { ...status, faults: status.faults.filter((fault) => !/^The pod (cloud-|csi-azuredisk)/.test(fault)) };
}
