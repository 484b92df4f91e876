// Adds a folder to a collection, searches it, and learns what one of its subfolders shows.
//
//   npm ci && npm run build
//   LOOKALIKE_API_KEY=... node dist/example.js FOLDER SUBFOLDER

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { credentials, Metadata, type ServiceError } from "@grpc/grpc-js";
import { CollectionServiceClient } from "./generated/lookalike/v1/collections.js";
import {
  ConceptServiceClient,
  type FindMatchesResponse,
  Mark_Answer,
} from "./generated/lookalike/v1/concepts.js";
import {
  type AddImagesResponse,
  ImageServiceClient,
  type NewImage,
} from "./generated/lookalike/v1/images.js";
import { type SearchResponse, SearchServiceClient } from "./generated/lookalike/v1/search.js";

const BATCH_IMAGES = 64;
const BATCH_BYTES = 4 << 20;

// Gives every call a deadline. Any call is safe to send again.
const SERVICE_CONFIG = {
  loadBalancingConfig: [{ round_robin: {} }],
  methodConfig: [
    {
      name: [{}],
      timeout: "120s",
      retryPolicy: {
        maxAttempts: 5,
        initialBackoff: "0.5s",
        maxBackoff: "5s",
        backoffMultiplier: 2,
        retryableStatusCodes: ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED"],
      },
    },
  ],
};

const { LOOKALIKE_SERVER, LOOKALIKE_SERVER_CA, LOOKALIKE_API_KEY = "" } = process.env;
const channel = [
  LOOKALIKE_SERVER ?? "127.0.0.1:50051",
  LOOKALIKE_SERVER_CA
    ? credentials.createSsl(readFileSync(LOOKALIKE_SERVER_CA))
    : credentials.createInsecure(),
  {
    "grpc.service_config": JSON.stringify(SERVICE_CONFIG),
    // Only requests that fit in this buffer are sent again.
    "grpc.per_rpc_retry_buffer_size": 4 * BATCH_BYTES,
  },
] as const;
const collections = new CollectionServiceClient(...channel);
const images = new ImageServiceClient(...channel);
const searches = new SearchServiceClient(...channel);
const concepts = new ConceptServiceClient(...channel);
const key = new Metadata();
key.set("authorization", `Bearer ${LOOKALIKE_API_KEY}`);

const collection = "node-example";

async function main(folder: string, subfolder: string) {
  const create = { name: collection, existOk: true };
  await call((done) => collections.createCollection(create, key, done));
  const ids = await addFolder(folder);
  console.log(`added ${ids.length} images`);

  const yes = ids.filter((id) => id.startsWith(`${subfolder}/`));
  const no = ids.filter((id) => !id.startsWith(`${subfolder}/`));
  if (!yes.length) throw new Error(`there is no image in ${join(folder, subfolder)}`);

  const search = { collection, like: [{ data: readFileSync(join(folder, yes[0])) }], pageSize: 5 };
  const { hits = [] } = await call<SearchResponse>((done) => searches.search(search, key, done));
  for (const hit of hits) console.log("similar", hit.score?.toFixed(3), hit.image?.id);

  const marks = [
    ...five(yes).map((id) => ({ id, answer: Mark_Answer.ANSWER_YES })),
    ...five(no).map((id) => ({ id, answer: Mark_Answer.ANSWER_NO })),
  ];
  const concept = { collection, concept: subfolder };
  await call((done) => concepts.teachConcept({ ...concept, lesson: { marks } }, key, done));
  const { matches = [] } = await call<FindMatchesResponse>((done) =>
    concepts.findMatches({ ...concept, pageSize: 10 }, key, done),
  );
  for (const match of matches) console.log("match", match.probability?.toFixed(3), match.image?.id);
}

/** Returns the ids of the files that were images. */
async function addFolder(folder: string): Promise<string[]> {
  const ids = [];
  for (const batch of batches(folder)) {
    const { results = [] } = await call<AddImagesResponse>((done) =>
      images.addImages({ collection, images: batch }, key, done),
    );
    for (const { id = "", failure } of results) {
      if (failure) console.error(`skipped ${id}: ${failure.message}`);
      else ids.push(id);
    }
  }
  return ids;
}

function* batches(folder: string): Generator<NewImage[]> {
  let batch: NewImage[] = [];
  let bytes = 0;
  for (const id of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    if (!statSync(join(folder, id)).isFile()) continue;
    const data = readFileSync(join(folder, id));
    batch.push({ id, data });
    bytes += data.length;
    if (batch.length === BATCH_IMAGES || bytes >= BATCH_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
  }
  if (batch.length) yield batch;
}

/** At most five, evenly spread. */
function five(ids: string[]): string[] {
  return ids.filter((_, position) => position % Math.ceil(ids.length / 5) === 0);
}

function call<Reply>(start: (done: (error: ServiceError | null, reply: Reply) => void) => void) {
  return new Promise<Reply>((resolve, reject) =>
    start((error, reply) => (error ? reject(error) : resolve(reply))),
  );
}

const [folder, subfolder] = process.argv.slice(2);
try {
  if (!subfolder) throw new Error("usage: node dist/example.js FOLDER SUBFOLDER");
  await main(folder, subfolder);
} catch (error) {
  const { message, metadata } = error as Partial<ServiceError>;
  console.error(...(metadata?.get("lookalike-reason") ?? []), message);
  process.exitCode = 1;
}
