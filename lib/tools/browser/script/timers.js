// The one script that runs in the page's own world. It keeps count of the short timers and animation
// frames that input sets off, such as a debounced search, so that an action can wait for just those.
(() => {
  /** @type {Set<string>} */
  const pending = new Set();
  let until = performance.now() + 2000;
  let longest = 100;
  // What the running callback may still spend on further timers. One that input did not cause has nothing.
  let allowance = 1000;

  for (const type of ["pointermove", "pointerdown", "keydown", "input", "wheel", "drop", "agentd-input"]) {
    addEventListener(type, () => {
      until = performance.now() + 2000;
      longest = 750;
    }, { capture: true, passive: true });
  }
  addEventListener("agentd-busy", (event) => pending.size > 0 && event.preventDefault());

  /** @param {"setTimeout" | "requestAnimationFrame"} start @param {...string} stops */
  const watch = (start, ...stops) => {
    const globals = /** @type {Record<string, any>} */ (window);
    globals[start] = new Proxy(globals[start], {
      apply(original, self, [callback, ...rest]) {
        if (typeof callback !== "function") return Reflect.apply(original, self, [callback, ...rest]);
        const delay = Math.max(Number(rest[0]) || 0, 16);
        const caused = delay <= Math.min(longest, allowance) && performance.now() < until;
        const left = caused ? Math.min(allowance - delay, longest - delay) : 0;
        /** @this {unknown} @param {unknown[]} args */
        function run(...args) {
          pending.delete(start + id);
          allowance = left;
          try {
            return Reflect.apply(callback, this, args);
          } finally {
            allowance = 1000;
          }
        }
        const id = Reflect.apply(original, self, [run, ...rest]);
        if (caused) pending.add(start + id);
        return id;
      },
    });
    for (const stop of stops) {
      globals[stop] = new Proxy(globals[stop], {
        apply(original, self, args) {
          pending.delete(start + args[0]);
          return Reflect.apply(original, self, args);
        },
      });
    }
  };
  watch("setTimeout", "clearTimeout", "clearInterval");
  watch("requestAnimationFrame", "cancelAnimationFrame");
})();
