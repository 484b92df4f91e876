// Filters, which the address holds as `folder=PATH` and `where=["KEY","TEST",VALUE]`.

export const TESTS = {
  is: (value) => ({ anyOf: { values: [value] } }),
  "is not": (value) => ({ anyOf: { values: [value] }, negate: true }),
  "is at least": (value) => ({ range: { atLeast: value } }),
  "is at most": (value) => ({ range: { atMost: value } }),
};
const KINDS = { string: "text", number: "number", boolean: "flag" };

/** The key, test and value of a `where` parameter, or nothing if it is malformed. */
export function readFilter(parameter) {
  try {
    const [key, test, value] = JSON.parse(parameter);
    return Object.hasOwn(TESTS, test) && KINDS[typeof value] ? [key, test, value] : undefined;
  } catch {
    return undefined;
  }
}

export function conditionsOf(address) {
  const conditions = address.getAll("where").map((parameter) => {
    const filter = readFilter(parameter);
    if (!filter) throw new Error("a filter in this address is malformed; remove it");
    const [key, test, value] = filter;
    return { key, ...TESTS[test]({ [KINDS[typeof value]]: value }) };
  });
  const folder = address.get("folder");
  return folder ? [{ key: "folder", under: folder }, ...conditions] : conditions;
}
