// Files that were searched with. This browser keeps the last few, which addresses name by token.

const KEPT = 12;
const STORE = "files";

export async function keepQueryFile(file) {
  const token = Date.now().toString(36);
  // A copy, because a picked file is only a reference to the disk.
  const copy = new File([await file.arrayBuffer()], file.name, { type: file.type });
  await withStore((store) => store.put(copy, token));
  const tokens = await withStore((store) => store.getAllKeys());
  for (const old of tokens.slice(0, -KEPT)) await withStore((store) => store.delete(old));
  return token;
}

export async function queryFile(token) {
  const file = await withStore((store) => store.get(token));
  if (!file) throw new Error("this browser does not have that file; choose it again");
  return file;
}

export const forgetQueryFiles = () => withStore((store) => store.clear());

let database;

async function withStore(ask) {
  database ??= outcome(
    Object.assign(indexedDB.open("lookalike"), {
      onupgradeneeded: ({ target }) => target.result.createObjectStore(STORE),
    }),
  );
  return outcome(ask((await database).transaction(STORE, "readwrite").objectStore(STORE)));
}

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
