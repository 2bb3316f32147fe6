import type { Task } from '../../base/events.ts';
import { Downloads } from '../upstream/downloads.ts';
import { Site } from '../upstream/site.ts';
import { Web } from '../upstream/web.ts';

/** Gives the verified file in `folder`, where a later try carries on. */
export async function downloadFile(
  url: URL,
  sha256: string,
  folder: string,
  env: NodeJS.ProcessEnv,
  task: Task,
): Promise<string> {
  const web = new Web(env, task);
  try {
    const site = new Site(web, { url: new URL('/', url) });
    return (await new Downloads(folder, task).get(site, url.pathname.slice(1) + url.search, sha256)).file;
  } finally {
    await web.close();
  }
}
