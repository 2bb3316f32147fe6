import { messageOf, SlipwayError } from '../base/errors.ts';
import type { EventSink } from '../base/events.ts';
import { redact } from '../base/redactor.ts';
import type { WaitOptions } from './api.ts';
import type { RunContext } from './steps.ts';

export function runContextOf({ onEvent, signal, timeoutMs = 300_000 }: WaitOptions, record?: EventSink): RunContext {
  if (!(timeoutMs > 0))
    throw new SlipwayError('invalid-option', `timeoutMs must be above 0, not ${timeoutMs}.`, { kind: 'usage' });
  const listener = new AbortController();
  return {
    signal: signal ? AbortSignal.any([signal, listener.signal]) : listener.signal,
    timeoutMs,
    emit(body): void {
      const event = { ...body, ...('message' in body && { message: redact(body.message) }), time: Date.now() };
      record?.(event);
      try {
        onEvent?.(event);
      } catch (cause) {
        listener.abort(new SlipwayError('listener-failed', `onEvent threw: ${messageOf(cause)}`, { cause }));
      }
    },
  };
}
