/** Starts a command, and resolves once it has said something that matches. */
export async function startUntil(user, args, pattern) {
  const started = user.start([...args, '--progress=plain']);
  await new Promise((resolve, reject) => {
    started.child.stderr.on('data', () => pattern.test(started.result.stderr) && resolve());
    started.ended.then(({ stderr }) => reject(new Error(`It ended before ${pattern}:\n${stderr}`)));
  });
  return started;
}

/** The pattern may also name the programs that it runs. */
export async function killAt(user, args, pattern) {
  const { child, ended } = await startUntil(user, [...args, '-v'], pattern);
  child.kill('SIGKILL');
  await ended;
}
