// What the driver may call.
const api = {
  adopt, aim, checkField, elementFor, exposure, fileField, focusOn, outline, painted, prepareField, readText, rest,
  scrollAround, throughFrame, typeSecret,
  begin: () => touched.clear(),
  document: () => document,
  site: () => self.origin,
  /** @param {number} index */
  suspect: (index) => suspects[index],
  /** @param {number} ref */
  describe: (ref) => describe(elementFor(ref)),
  /** @param {number} x @param {number} y */
  describeAt: (x, y) => describe(elementAt(x, y) ?? document.documentElement),
};
