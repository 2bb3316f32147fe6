const codes = { 429: 'TooManyRequests', 500: 'InternalServerError', 503: 'ServiceUnavailable' };

/** A `path` is a part of the path, in any case, or a RegExp. */
export function matches({ method, path = '' }, request) {
  if (method && method !== request.method) return false;
  return path instanceof RegExp ? path.test(request.path) : request.path.toLowerCase().includes(path.toLowerCase());
}

const weather = [
  { status: 429 },
  { status: 500, when: 'after' },
  { expireTokens: true },
  { status: 500 },
  { cut: true, when: 'after' },
  { status: 503 },
];

export function openFaults() {
  const planned = [];
  let every = 0;
  let seen = 0;
  const complete = ({
    status = 500,
    code = codes[status],
    message = 'An injected fault.',
    when = 'before',
    ...rest
  }) => ({
    ...{ status, code, message, when },
    ...rest,
  });
  return {
    /**
     * Spoils the next `times` requests that have this `method` and `path`, with `status`, `code`, `message` and
     * `retryAfter`, or with `cut` by hanging up. `when` is `before` the request takes effect, `after` it has, or `late`,
     * which fails its long operation. A sign-in is spoilt only with `signIn`. The result's `times` counts down.
     */
    fail(fault) {
      planned.push({ times: 1, ...complete(fault) });
      return planned.at(-1);
    },
    /** Spoils every nth request to ARM: 429s, 500s before and after a write, expired tokens, cut lines. 0 ends it. */
    failEvery(n) {
      every = n;
    },
    faultFor(request, isSignIn) {
      const fault = planned.find((one) => one.times > 0 && Boolean(one.signIn) === isSignIn && matches(one, request));
      if (fault) fault.times--;
      if (fault || isSignIn || !every || ++seen % every) return fault;
      return complete(weather[(seen / every - 1) % weather.length]);
    },
  };
}
