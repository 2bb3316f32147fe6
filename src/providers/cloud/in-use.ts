/** Counts the work that uses something, and closes that when the last has ended. New work waits for the closing. */
export class InUse {
  private users = 0;
  private closing: Promise<void> = Promise.resolve();

  constructor(private readonly close: () => Promise<void>) {}

  async during<T>(work: () => Promise<T>): Promise<T> {
    this.users++;
    try {
      await this.closing;
      return await work();
    } finally {
      if (--this.users === 0) {
        // The work's own outcome matters more than a session that is left to expire.
        this.closing = this.close().catch(() => {});
        await this.closing;
      }
    }
  }
}
